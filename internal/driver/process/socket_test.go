package process

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSocketPathsMayHaveAnyLength(t *testing.T) {
	for name, folder := range map[string]string{"short": "d", "long": strings.Repeat("d", 200)} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), folder, "s")
			require.NoError(t, os.Mkdir(filepath.Dir(path), 0o700))
			listener, err := ListenUnix(path)
			require.NoError(t, err)
			defer listener.Close()
			go Serve(listener, func(client net.Conn) { _, _ = io.WriteString(client, "hello") })
			assert.FileExists(t, path, "the socket lies in the private folder itself")

			connection, err := Dial("unix", path)
			require.NoError(t, err)
			defer connection.Close()
			answer, err := io.ReadAll(connection)
			require.NoError(t, err)
			assert.Equal(t, "hello", string(answer))
		})
	}
}

package cluster

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestOnlyLargeLogsAreEmptied(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{"a.key": "longer than five", "b.log": "short", "c.log": "longer than five"})
	text := func(name string) string {
		data, _ := os.ReadFile(filepath.Join(dir, name))
		return string(data)
	}
	go limitLogs(t.Context(), dir, 5)
	require.Eventually(t, func() bool { return text("c.log") == "" }, time.Minute, time.Millisecond)
	assert.Equal(t, []string{"longer than five", "short"}, []string{text("a.key"), text("b.log")})
}

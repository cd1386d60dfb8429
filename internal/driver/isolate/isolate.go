// Package isolate runs a program in Linux namespaces of its own, where it finds its pod's files at their real
// paths and has a private loopback. This keeps an unchanged controller off the machine's network. It also encloses a whole
// run, with a network for each of its pods. It is no security boundary.
package isolate

import (
	"encoding/binary"
	"fmt"
	"net"

	"github.com/seatrial-k8s/seatrial/internal/driver/process"
)

// Spec describes one isolated program.
type Spec struct {
	Program string
	Args    []string
	// Root holds the pod's files. The machine's own files fill in the rest, except under the paths in Private.
	// Without a Root the program sees the machine's files as they are, and only its network is isolated.
	Root    string
	Private []string
	// Dir is the program's working directory. The default is "/".
	Dir string
	// Forwards has, for each address inside, the Unix socket to which its connections go.
	Forwards map[string]string
	// Socket is where Dial reaches the program's ports.
	Socket string
}

// Dial connects to a port of an isolated program. It sends the port, and the other side answers with one byte once it is connected.
func Dial(socket string, port int32) (net.Conn, error) {
	connection, err := process.Dial("unix", socket)
	if err != nil {
		return nil, err
	}
	err = binary.Write(connection, binary.BigEndian, port)
	if err == nil {
		_, err = connection.Read(make([]byte, 1))
	}
	if err != nil {
		_ = connection.Close()
		return nil, fmt.Errorf("nothing listens on port %d", port)
	}
	return connection, nil
}

package process

import (
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// maxSocketPath is the longest path that a Unix socket can have on macOS. Linux allows 107 bytes.
const maxSocketPath = 103

// ListenUnix listens on a Unix socket, whose path may have any length. The socket's file stays until its folder is removed.
func ListenUnix(path string) (net.Listener, error) {
	return withShortPath(path, func(short string) (net.Listener, error) {
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: short})
		if err != nil {
			return nil, err
		}
		listener.SetUnlinkOnClose(false)
		return listener, nil
	})
}

// Dial is like net.Dial, but the path of a Unix socket may have any length.
func Dial(network, address string) (net.Conn, error) {
	return withShortPath(address, func(short string) (net.Conn, error) { return net.Dial(network, short) })
}

// withShortPath calls use with a socket path that is short enough for the kernel. If the path is too long, as under a long TMPDIR,
// the short path goes through a temporary symbolic link to the socket's folder.
func withShortPath[T any](path string, use func(short string) (T, error)) (result T, _ error) {
	if len(path) <= maxSocketPath {
		return use(path)
	}
	dir, err := os.MkdirTemp("/tmp", "seatrial-link-")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(dir)
	link := filepath.Join(dir, "link")
	if err := os.Symlink(filepath.Dir(path), link); err != nil {
		return result, err
	}
	return use(filepath.Join(link, filepath.Base(path)))
}

// ServeUnix runs Serve on a Unix socket in the background, until the context ends.
func ServeUnix(ctx context.Context, path string, handle func(net.Conn)) error {
	listener, err := ListenUnix(path)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = listener.Close() })
		go Serve(listener, handle)
	}
	return err
}

// handedOut has the ports that FreePort has returned. The system could return such a port again before its process has bound it.
var handedOut sync.Map

// FreePort returns a port of 127.0.0.1 that is free now.
func FreePort() (int, error) {
	for {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return 0, err
		}
		port := listener.Addr().(*net.TCPAddr).Port
		if err := listener.Close(); err != nil {
			return 0, err
		}
		if _, taken := handedOut.LoadOrStore(port, true); !taken {
			time.AfterFunc(time.Minute, func() { handedOut.Delete(port) })
			return port, nil
		}
	}
}

// Serve handles each connection in a goroutine of its own, and closes it afterwards. It returns when the listener is closed.
func Serve(listener net.Listener, handle func(net.Conn)) {
	for {
		connection, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer connection.Close()
			handle(connection)
		}()
	}
}

// ForwardTo returns a handler that relays each connection to an address.
func ForwardTo(network, address string) func(net.Conn) {
	return func(client net.Conn) {
		if server, err := Dial(network, address); err == nil {
			Relay(client, server)
		}
	}
}

// Relay copies bytes both ways until either side ends, and closes both.
func Relay(a, b io.ReadWriteCloser) {
	pump := func(to, from io.ReadWriteCloser) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go pump(a, b)
	pump(b, a)
}

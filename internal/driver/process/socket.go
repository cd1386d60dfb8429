package process

import (
	"context"
	"net"
	"os"
	"path/filepath"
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

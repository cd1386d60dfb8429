package process

import (
	"io"
	"net"
	"sync"
	"time"
)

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
func Relay(a, b net.Conn) {
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go pump(a, b)
	pump(b, a)
}

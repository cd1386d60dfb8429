package isolate

// Network is one pod's network and host name inside an enclosed run. A thread of this process lives there.
type Network struct{ work chan func() }

// Do runs some work on that thread. Sockets and processes that it creates belong to the pod's network.
func (n *Network) Do(work func() error) error {
	result := make(chan error)
	n.work <- func() { result <- work() }
	return <-result
}

// Close ends the thread. The network goes with the last process or socket in it.
func (n *Network) Close() { close(n.work) }

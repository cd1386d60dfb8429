package isolate

// Network is one pod's network and host name inside an enclosed run. One thread of this process stays in its namespaces.
type Network struct{ work chan func() }

// Do runs some work on that thread. Sockets and processes that it creates belong to the pod's network.
func (n *Network) Do(work func() error) error {
	result := make(chan error)
	n.work <- func() { result <- work() }
	return <-result
}

// Close ends the thread. The kernel removes the network when no process or socket uses it.
func (n *Network) Close() { close(n.work) }

package isolate

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/driver/process"
)

// These are the addresses inside an enclosed run, which is a run that Enclose has started in its own namespaces.
var (
	// Gateway is the run's own address on the bridge that joins its pods.
	Gateway  = netip.MustParsePrefix("10.244.0.1/16")
	Services = netip.MustParsePrefix("10.96.0.0/16")
)

// Resolver returns the contents of a resolv.conf that points to the run's own name server.
func Resolver(search ...string) []byte {
	return fmt.Appendf(nil, "nameserver %s\nsearch %s\noptions ndots:5\n", Gateway.Addr(), strings.Join(append(search, "svc.cluster.local", "cluster.local"), " "))
}

// enclosed is set before main begins.
var enclosed bool

// Enclosed reports whether this process is the copy that Enclose has started.
func Enclosed() bool { return enclosed }

// Network is one pod's network and host name inside an enclosed run. One thread of this process stays in its namespaces.
type Network struct{ work chan func() }

// Do calls work on the Network's thread, so that the sockets and processes that work creates belong to the pod's network.
func (n *Network) Do(work func() error) error {
	result := make(chan error)
	n.work <- func() { result <- work() }
	return <-result
}

// Close ends the thread. The kernel removes the network when no process or socket uses it.
func (n *Network) Close() { close(n.work) }

// enclosure returns the request for an enclosed run, and writes its resolv.conf into the folder tmp.
func enclosure(tmp string) (request, error) {
	resolver := filepath.Join(tmp, "resolv.conf")
	mounts := []Mount{{Target: "/proc", Type: "proc"}, {Target: "/dev/shm", Type: "tmpfs"}, {Source: resolver, Target: "/etc/resolv.conf"}}
	return request{Spec: Spec{Mounts: mounts}, PrivateNetwork: true, Enclose: true}, os.WriteFile(resolver, Resolver(), 0o644)
}

// CheckEnclosure returns an error if Enclose cannot work on this machine. It writes into the folder tmp.
func CheckEnclosure(tmp string) error {
	r, err := enclosure(tmp)
	if err != nil {
		return err
	}
	return r.try("user, mount, network and PID namespaces with a bridge")
}

// Enclose runs this binary again, in namespaces without external network access, and returns its exit code.
// The new process gets args as os.Args and env as its environment, and the signals are forwarded to it. It keeps its temporary files in tmp.
func Enclose(tmp string, args, env []string, signals <-chan os.Signal) (int, error) {
	r, err := enclosure(tmp)
	if err != nil {
		return 0, err
	}
	command, err := r.command()
	if err != nil {
		return 0, err
	}
	command.Args, command.Env = args, slices.Concat(env, command.Env, []string{"TMPDIR=" + tmp})
	// Detach the child, so that it gets Ctrl-C only once, through the signals channel.
	process.Detach(command)
	// Lock the thread, because the kernel kills the child when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return runWithSignals(command, (*exec.Cmd).Start, signals)
}

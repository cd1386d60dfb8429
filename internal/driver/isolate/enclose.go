package isolate

import (
	"fmt"
	"net/netip"
	"strings"
)

// The addresses inside an enclosed run.
var (
	// Gateway is the run's own address on the bridge that joins its pods.
	Gateway  = netip.MustParsePrefix("10.244.0.1/16")
	Services = netip.MustParsePrefix("10.96.0.0/16")
)

// Resolver is the text of a resolv.conf that asks the run's own name server.
func Resolver(search ...string) []byte {
	return fmt.Appendf(nil, "nameserver %s\nsearch %s\noptions ndots:5\n", Gateway.Addr(), strings.Join(append(search, "svc.cluster.local", "cluster.local"), " "))
}

// enclosed is set before main begins.
var enclosed bool

// Enclosed reports whether this process is the copy that Enclose has started.
func Enclosed() bool { return enclosed }

package clock

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// talksToOutside reports whether a process has a network connection to something outside the family, such as a database.
// The process may then be waiting for an answer, though it looks as if it were at rest.
func (f *family) talksToOutside(p *process) (outside bool) {
	known := p.leadsOutside
	p.leadsOutside = map[string]bool{}
	var connections []connection
	for _, inode := range socketsOf(p.pid) {
		leads, isKnown := known[inode]
		if !isKnown {
			if connections == nil {
				connections = connectionsOf(p.pid)
			}
			leads = f.leadsOutside(inode, connections)
		}
		p.leadsOutside[inode], outside = leads, outside || leads
	}
	return outside
}

// leadsOutside is true for a connected socket whose other end belongs to no process of the family.
func (f *family) leadsOutside(inode string, connections []connection) bool {
	i := slices.IndexFunc(connections, func(c connection) bool { return c.inode == inode })
	if i < 0 {
		return false
	}
	for _, peer := range connections {
		if peer.localPort != connections[i].remotePort || peer.remotePort != connections[i].localPort {
			continue
		}
		for pid := range f.processes {
			if slices.Contains(socketsOf(pid), peer.inode) {
				return false
			}
		}
	}
	return true
}

// socketsOf returns the inodes of a process's open sockets.
func socketsOf(pid int) (inodes []string) {
	dir := fmt.Sprintf("/proc/%d/fd", pid)
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		target, _ := os.Readlink(filepath.Join(dir, file.Name()))
		if inode, isSocket := strings.CutPrefix(target, "socket:["); isSocket {
			inodes = append(inodes, strings.TrimSuffix(inode, "]"))
		}
	}
	return inodes
}

type connection struct{ localPort, remotePort, inode string }

// connectionsOf returns the sockets in a process's network namespace that are connected or connecting.
func connectionsOf(pid int) []connection {
	const established, connecting = "01", "02"
	port := func(address string) string { return address[strings.IndexByte(address, ':')+1:] }
	connections := []connection{}
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6"} {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, table))
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > 9 && (fields[3] == established || fields[3] == connecting) {
				connections = append(connections, connection{localPort: port(fields[1]), remotePort: port(fields[2]), inode: fields[9]})
			}
		}
	}
	return connections
}

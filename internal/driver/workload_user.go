package driver

import (
	"errors"
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/node"
)

const podHome = "/home/pod"

// identity is the user and group that a container sees. Outside the container, they map to the user who started the run.
type identity struct {
	user, group int64
	// isKnown is set for root and for the image's own user. Any other user has no name and no home, and owns none of the image's files.
	isKnown bool
}

// identity returns the container's user and group. Like a kubelet, it returns an error if runAsNonRoot is set and the user is root.
func (c *workloadContainer) identity() (identity, error) {
	user, group, nonRoot := node.SecurityOf(c.pod, c.spec)
	id := identity{user: ptr.Deref(user, c.environment.User), group: ptr.Deref(group, 0)}
	id.isKnown = id.user == 0 || id.user == c.environment.User
	if nonRoot && id.user == 0 {
		return id, errors.New("container has runAsNonRoot and image will run as root; if the image has another user, set user in its environment")
	}
	return id, nil
}

func (i identity) home() string {
	if i.isKnown {
		return podHome
	}
	return "/"
}

// passwd is the content of /etc/passwd.
func (i identity) passwd() []byte {
	entries := fmt.Appendf(nil, "root:x:0:0::%s:/bin/sh\n", podHome)
	if i.isKnown && i.user != 0 {
		entries = fmt.Appendf(entries, "pod:x:%d:%d::%s:/bin/sh\n", i.user, i.group, podHome)
	}
	return entries
}

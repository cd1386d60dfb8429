package profile

import (
	"math"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// defaultUser is the user of Ray's image. The other default images run as any user.
const defaultUser = 1000

// SecurityContext returns the security context for the containers of the built-in scenarios and canaries.
// It meets the restricted Pod Security standard, unless the profile asks for root.
//
// It sets a UID, because a kubelet rejects runAsNonRoot if the image's user is root or is not numeric.
// A cluster that assigns UIDs, as OpenShift does, rejects any other UID. On such a cluster it sets one only if the profile does.
func (p Profile) SecurityContext(clusterAssignsUsers bool) *corev1.SecurityContext {
	user := p.RunAsUser
	if user != nil && *user == 0 {
		return &corev1.SecurityContext{RunAsUser: user}
	}
	if user == nil && !clusterAssignsUsers {
		user = new(int64(defaultUser))
	}
	return &corev1.SecurityContext{
		RunAsUser:                user,
		RunAsNonRoot:             new(true),
		AllowPrivilegeEscalation: new(false),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

func (p Profile) checkUser(document *yamlfile.Node) error {
	if p.RunAsUser != nil && (*p.RunAsUser < 0 || *p.RunAsUser > math.MaxInt32) {
		return document.Get("runAsUser").Errorf("runAsUser must be a user ID from 0 to %d", math.MaxInt32)
	}
	return nil
}

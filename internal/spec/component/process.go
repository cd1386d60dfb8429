package component

import (
	"context"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Process says how the real controller runs outside a container.
type Process struct {
	// Package is what go install builds. Without one, --real needs a path.
	Package string
	// CertSecret names the Secret, in the component's namespace, in which it keeps its webhooks' certificate.
	// CertAuthority is the DNS name that it demands of that certificate's authority.
	CertSecret, CertAuthority string
	// WithoutWebhooks leaves its webhooks unregistered, for a controller that cannot serve them on loopback alone.
	WithoutWebhooks bool
	// Adapt changes a launch so that the controller finds its files and listens on loopback only.
	// Helpers that it starts, such as a stand-in server, run until life ends, when the process has.
	Adapt func(life context.Context, launch *Launch) error
}

// Launch is one start of a controller's process.
type Launch struct {
	// Args and Env begin as those of the controller's container. Env also has KUBECONFIG.
	Args []string
	Env  map[string]string
	// Files are what its pod mounts from ConfigMaps, by their path in the container.
	Files map[string]string
	// InPod is set where the process stands in for a pod, whose settings must then be kept.
	InPod bool

	// Dir is the process's working folder, and is empty but for what follows.
	Dir        string
	Kubeconfig string
	// CertDir holds tls.crt and tls.key. It is where controller-runtime looks by default.
	CertDir string
	// WebhookPort is where the API server calls, on 127.0.0.1.
	WebhookPort int
	// FreePort returns another port of 127.0.0.1.
	FreePort func() int

	// Client has an administrator's rights.
	Client  *kube.Client
	Profile profile.Profile
}

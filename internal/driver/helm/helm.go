// Package helm renders charts. It never talks to a cluster.
package helm

import (
	"bytes"
	"context"
	"os/exec"
	"regexp"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
)

// Release is a chart together with the options for rendering it.
type Release struct {
	Name, Namespace string
	// Chart is a folder, an archive or an address.
	Chart string
	// ValueFiles override the chart's own values, in order. Values, which holds YAML or JSON, is applied last.
	ValueFiles []string
	Values     []byte
	// Kubernetes is the version that templates see. It may be empty.
	Kubernetes string
	// APIs lists the API versions that templates see in addition to the built-in ones.
	APIs []string
}

// Some releases of Helm print these lines for an oci:// chart, before the manifests.
var pullReport = regexp.MustCompile(`\A(?:(?:Pulled|Digest): .*\n)+`)

// Template returns what helm template prints.
func Template(ctx context.Context, release Release) ([]byte, error) {
	helm, err := cache.Tool(ctx, "helm", "kubernetes-helm")
	if err != nil {
		return nil, err
	}
	args := []string{"template", "--include-crds", "--skip-tests", "--namespace=" + release.Namespace}
	for _, file := range release.ValueFiles {
		// Quote the path, because Helm parses this flag as a line of CSV.
		args = append(args, `--values="`+strings.ReplaceAll(file, `"`, `""`)+`"`)
	}
	args = append(args, "--values=-")
	if release.Kubernetes != "" {
		args = append(args, "--kube-version="+release.Kubernetes)
	}
	for _, api := range release.APIs {
		args = append(args, "--api-versions="+api)
	}
	command := exec.CommandContext(ctx, helm, append(args, "--", release.Name, release.Chart)...)
	command.Stdin = bytes.NewReader(release.Values)
	out, err := cache.Output(command)
	return pullReport.ReplaceAll(out, nil), err
}

// HookAnnotation names the events at which Helm creates an object.
const HookAnnotation = "helm.sh/hook"

// IsInstalled reports whether helm install creates an object with this HookAnnotation value. It skips test, upgrade, rollback and delete hooks.
func IsInstalled(hooks string) bool { return hooks == "" || strings.Contains(hooks, "-install") }

package install

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"os/exec"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Some releases of Helm print these lines for an oci:// chart, before the manifests.
var pullReport = regexp.MustCompile(`\A(?:(?:Pulled|Digest): .*\n)+`)

// helmTemplate uses Helm only to render, so it never talks to a cluster.
func helmTemplate(ctx context.Context, c *component.Component, chart, kubernetes string) ([]byte, error) {
	helm, err := cache.Tool(ctx, "helm", "kubernetes-helm")
	if err != nil {
		return nil, err
	}
	values, err := json.Marshal(profile.Merge(nil, c.Profile.Install.Values))
	if err != nil {
		return nil, err
	}
	args := []string{"template", "--include-crds", "--skip-tests", "--values=-", "--namespace=" + c.Profile.Namespace}
	if kubernetes != "" {
		args = append(args, "--kube-version="+kubernetes)
	}
	command := exec.CommandContext(ctx, helm, append(args, "--", c.Name, chart)...)
	command.Stdin = bytes.NewReader(values)
	out, err := cache.Output(command)
	return pullReport.ReplaceAll(out, nil), err
}

// isOtherHook reports whether Helm would create an object only for a test, an upgrade, a rollback or a deletion.
func isOtherHook(object *kube.Object) bool {
	hooks, isHook := object.GetAnnotations()["helm.sh/hook"]
	return isHook && !strings.Contains(hooks, "-install")
}

// releaseRecord is the Secret in which Helm would keep a chart's values. kcm reads its own from there, and would otherwise drop them.
func releaseRecord(c *component.Component, version string) (*kube.Object, error) {
	record, err := json.Marshal(map[string]any{
		"name": c.Name, "namespace": c.Profile.Namespace, "version": 1, "config": c.Profile.Install.Values, "info": map[string]any{"status": "deployed"},
		"chart": map[string]any{"metadata": map[string]any{"apiVersion": "v2", "name": c.Name, "version": version}},
	})
	if err != nil {
		return nil, err
	}
	return kube.Untyped(kube.Secret, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: c.Profile.Namespace, Name: "sh.helm.release.v1." + c.Name + ".v1",
			Labels: map[string]string{"owner": "helm", "name": c.Name, "status": "deployed", "version": "1"},
		},
		Type: "helm.sh/release.v1", Data: map[string][]byte{"release": base64.StdEncoding.AppendEncode(nil, record)},
	})
}

// Package driver runs a real controller as a process of this machine, in place of its container.
package driver

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Host is what stays the same from one start of a component to the next.
type Host struct {
	Component *component.Component
	// Objects are the component's manifests, with their webhooks pointed at this machine.
	Objects []*kube.Object
	// Log is the file that all its processes write to.
	Log string

	profile     profile.Profile
	workspace   *process.Workspace
	port        int
	certificate map[string][]byte
}

// New reads the component's manifests. It touches no cluster.
func New(ctx context.Context, c *component.Component, p profile.Profile, workspace *process.Workspace) (*Host, error) {
	objects, err := install.Render(ctx, c, p)
	if err != nil {
		return nil, err
	}
	h := &Host{Component: c, Log: filepath.Join(workspace.Dir, c.Name+".log"), profile: p, workspace: workspace, port: process.FreePort()}
	// An APIService that leads nowhere would break discovery, and with it the deletion of namespaces.
	h.Objects = slices.DeleteFunc(objects, func(o *kube.Object) bool {
		return o.GetKind() == "APIService" || c.Process.WithoutWebhooks && strings.HasSuffix(o.GetKind(), "WebhookConfiguration")
	})
	return h, h.redirectWebhooks()
}

func (h *Host) redirectWebhooks() (err error) {
	var configs []map[string]any
	var names []string
	for _, object := range h.Objects {
		holders := append(kube.Field[[]any](object, "webhooks"), kube.Field[any](object, "spec", "conversion", "webhook"))
		for _, holder := range holders {
			fields, _ := holder.(map[string]any)
			config, _ := fields["clientConfig"].(map[string]any)
			if service, ok := config["service"].(map[string]any); ok {
				path, _ := service["path"].(string)
				config["url"] = fmt.Sprintf("https://127.0.0.1:%d%s", h.port, path)
				delete(config, "service")
				configs, names = append(configs, config), append(names, fmt.Sprintf("%s.%s.svc", service["name"], service["namespace"]))
			}
		}
	}
	if len(configs) == 0 {
		return nil
	}
	if h.certificate, err = certificateFiles(h.Component.Process.CertAuthority, slices.Compact(names)); err != nil {
		return err
	}
	data := map[string]any{}
	for name, content := range h.certificate {
		data[name] = base64.StdEncoding.EncodeToString(content)
	}
	for _, config := range configs {
		config["caBundle"] = data["ca.crt"]
	}
	for _, object := range h.Objects {
		if object.GroupVersionKind() == kube.Secret && object.GetName() == h.Component.Process.CertSecret {
			object.Object["data"] = data
		}
	}
	return nil
}

// Binary returns the program of one of a component's releases, and builds it if it must.
func Binary(ctx context.Context, c *component.Component, release profile.Release) (string, error) {
	if release.Binary != "" {
		return exec.LookPath(release.Binary)
	}
	if !CanRun(c, release) {
		return "", fmt.Errorf("%s cannot be built by go install; give its program, as in --real=%[1]s=PATH", c.Name)
	}
	return cache.GoInstall(ctx, c.Process.Package, release.Version)
}

// CanRun reports whether a release names a program, or one can be built.
func CanRun(c *component.Component, release profile.Release) bool {
	return release.Binary != "" || c.Process.Package != "" && release.Version != ""
}

// Start runs a program with the settings of a pod's main container, and the rights of a kubeconfig.
func (h *Host) Start(ctx context.Context, client *kube.Client, binary string, pod *corev1.PodTemplateSpec, kubeconfig []byte, inPod bool) (*process.Process, error) {
	dir, err := os.MkdirTemp(h.workspace.Dir, h.Component.Name+"-")
	if err != nil {
		return nil, err
	}
	launch := &component.Launch{
		InPod: inPod, Dir: dir, Kubeconfig: filepath.Join(dir, "kubeconfig"), CertDir: filepath.Join(dir, "k8s-webhook-server", "serving-certs"),
		WebhookPort: h.port, FreePort: process.FreePort, Client: client, Profile: h.profile,
	}
	err = errors.Join(os.MkdirAll(launch.CertDir, 0o700), os.WriteFile(launch.Kubeconfig, kubeconfig, 0o600))
	for name, content := range h.certificate {
		err = errors.Join(err, os.WriteFile(filepath.Join(launch.CertDir, name), content, 0o600))
	}
	if err = errors.Join(err, readPod(ctx, client, h.Component.Profile.Namespace, pod, launch)); err != nil {
		return nil, err
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	started, err := h.launch(life, binary, launch)
	if err != nil {
		end()
		return nil, fmt.Errorf("cannot start %s: %w", h.Component.Name, err)
	}
	go func() {
		<-started.Done
		end()
	}()
	return started, nil
}

func (h *Host) launch(life context.Context, binary string, launch *component.Launch) (*process.Process, error) {
	// Nothing of the user's environment reaches the controller: no other kubeconfig, and no credentials.
	launch.Env["KUBECONFIG"], launch.Env["HOME"], launch.Env["TMPDIR"] = launch.Kubeconfig, launch.Dir, launch.Dir
	if err := h.Component.Process.Adapt(life, launch); err != nil {
		return nil, err
	}
	command := exec.Command(binary, launch.Args...)
	command.Dir = launch.Dir
	for name, value := range launch.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	return h.workspace.Start(command, h.Log)
}

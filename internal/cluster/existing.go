package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/seatrial-k8s/seatrial/internal/cluster/undo"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Existing is a cluster that a kubeconfig names.
type Existing struct {
	Config
	Kubeconfig, Context string
	AllowDisruptive     bool
	// Secrets collects the kubeconfig's credentials, so that they are redacted from the output. It may be nil.
	Secrets *redact.Secrets
}

// Clash always returns false, because there is only one cluster. A scenario that cannot run on it is skipped.
func (Existing) Clash(_, _ *scenario.Scenario) bool { return false }

// Connect finds the cluster by kubectl's rules, connects to it, and prints its context, address and version.
func (c Existing) Connect() (*kube.Client, report.Cluster, error) {
	info := report.Cluster{RunsContainers: c.Profile.RunsContainers}
	config, contextName, err := c.loadKubeconfig()
	if err != nil {
		return nil, info, err
	}
	info.Name = fmt.Sprintf("context %s at %s", contextName, withoutUser(config.Host))
	if info.Kubernetes, err = serverVersion(config); err != nil {
		return nil, info, fmt.Errorf("cannot reach %s: %w", info.Name, err)
	}
	progress.Say("cluster: %s, Kubernetes %s; this is run %s", info.Name, info.Kubernetes, c.Run)
	client, err := kube.New(config)
	return client, info, err
}

// serverVersion returns the cluster's version. It gives up much sooner than later requests do, because a first failure usually means a wrong address.
func serverVersion(config *rest.Config) (version string, err error) {
	config = rest.CopyConfig(config)
	config.Timeout = 30 * time.Second
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_ = kube.Retry(ctx, func() error {
		info, versionErr := client.ServerVersion()
		err = versionErr
		if err == nil {
			version = info.GitVersion
		}
		return err
	})
	return version, err
}

// Open connects, and detects the components.
func (c Existing) Open(ctx context.Context, _ []string) (Cluster, error) {
	client, info, err := c.Connect()
	if err != nil {
		return nil, err
	}
	info.Existing = true
	info.RunsContainers = info.RunsContainers && !isPublished(ctx, client)
	return c.open(ctx, client, info, nil)
}

// open detects the components. installed lists the components that the run has installed itself.
func (c Existing) open(ctx context.Context, client *kube.Client, info report.Cluster, installed []*installation) (*shared, error) {
	cluster := newShared(c.Config, client, info)
	cluster.access = func() ([]string, error) { return c.kubectlFlags(), nil }
	found := map[string]detection{}
	for _, known := range c.Components.Components {
		f := detect(ctx, client, known)
		if slices.Contains(c.Profile.Require, known.Name) && (f.missing != "" || f.err != nil) {
			return nil, errors.Join(fmt.Errorf("the profile requires %s: %s", known.Name, f.missing), f.err)
		}
		found[known.Name] = f
		controller := &deploymentController{config: c.Config, client: client, component: known}
		described := report.Component{Name: known.Name, Version: f.version, Settings: known.Profile.Settings}
		if i := slices.IndexFunc(installed, func(m *installation) bool { return m.component == known }); i >= 0 {
			controller.installation, described.Settings = installed[i], installed[i].settings()
		}
		if info.RunsContainers {
			controller.usePodLogs()
		}
		cluster.controllers[known.Name] = controller
		if f.missing == "" && f.err == nil {
			cluster.info.Components = append(cluster.info.Components, described)
		}
	}
	cluster.admit = func(_ context.Context, requirements engine.Requirements) error { return c.admit(requirements, found) }
	if err := cluster.announce(ctx); err != nil {
		return cluster, err
	}
	cluster.closers = append(cluster.closers, cluster.checkAllRaces)
	return cluster, nil
}

func (c Existing) kubectlFlags() (flags []string) {
	if c.Kubeconfig != "" {
		flags = append(flags, "--kubeconfig="+c.Kubeconfig)
	}
	if c.Context != "" {
		flags = append(flags, "--context="+c.Context)
	}
	return flags
}

// admit returns a hook.Skip for a scenario that cannot run on the cluster.
func (c Existing) admit(requirements engine.Requirements, found map[string]detection) error {
	needs := c.Components.Named(requirements.Needs...)
	for _, needed := range needs {
		switch f := found[needed.Name]; {
		case needed.CostsMoney && !needed.Profile.OptIn:
			return hook.Skipf("costs money on a real cluster; to agree, set components.%s.optIn in the profile", needed.Name)
		case f.err != nil:
			return f.err
		case f.missing != "":
			return hook.Skipf("needs %s: %s", needed.Name, f.missing)
		}
	}
	for _, name := range requirements.Without {
		switch f := found[name]; {
		case f.err != nil:
			return f.err
		case f.missing == "" || f.servesAPI:
			return hook.Skipf("needs a cluster without %s", name)
		}
	}
	switch {
	case requirements.FailsNode:
		return hook.Skip("makes a node fail, which only the local cluster can do; use --real=all in place of this cluster")
	case requirements.Disruption != "" && !c.AllowDisruptive:
		return hook.Skipf("%s, which needs --allow-disruptive", requirements.Disruption)
	}
	return checkReleases(needs, requirements, "image", func(_ *component.Component, release profile.Release) bool { return release.Image != "" })
}

// detection is the result of looking for a component on a cluster. An error, such as a 403, never means that the component is missing.
type detection struct {
	version, missing string
	// servesAPI is set if the cluster serves the component's kinds, even if its Deployments are not where the profile says.
	servesAPI bool
	err       error
}

func detect(ctx context.Context, client *kube.Client, c *component.Component) detection {
	for _, api := range c.APIs {
		if served, err := client.Serves(api.GroupVersionKind()); !served {
			return detection{missing: fmt.Sprintf("the cluster has no %s in %s", api.Kind, api.APIVersion), err: err}
		}
	}
	f := detection{version: "unknown", servesAPI: len(c.APIs) > 0}
	for index, controller := range c.Controllers {
		deployment, err := client.AppsV1().Deployments(controller.Namespace).Get(ctx, controller.Deployment, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			f.missing = fmt.Sprintf("the cluster has no Deployment %s/%s; if it lives elsewhere, set components.%s in the profile", controller.Namespace, controller.Deployment, c.Name)
			return f
		case err != nil:
			return detection{err: fmt.Errorf("cannot tell whether %s is installed: %w", c.Name, err)}
		case *deployment.Spec.Replicas == 0 && deployment.Labels[undo.ChangedByLabel] == "":
			// It is not an error if another run scaled the Deployment down, because this run waits until the other run has restored it.
			return detection{err: fmt.Errorf("the Deployment %s/%s is scaled to 0", deployment.Namespace, deployment.Name)}
		case index == 0:
			f.version = install.MainContainer(&deployment.Spec.Template).Image
		}
	}
	return f
}

package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/seatrial-k8s/seatrial/internal/cluster/undo"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Cluster is an existing cluster.
type Cluster struct {
	Setting
	Kubeconfig, Context string
	AllowDisruptive     bool
}

// Clash is never true: there is one cluster, and what does not fit it is skipped.
func (Cluster) Clash(_, _ *scenario.Scenario) bool { return false }

// Connect finds the cluster by kubectl's rules, and says which it is.
func (c Cluster) Connect() (*kube.Client, report.Cluster, error) {
	info := report.Cluster{RunsContainers: c.Profile.RunsContainers}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.Kubeconfig
	merged, err := rules.Load()
	if err != nil {
		return nil, info, err
	}
	if c.Context == "" {
		c.Context = merged.CurrentContext
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*merged, c.Context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err != nil {
		return nil, info, fmt.Errorf("the kubeconfig's context %q: %w", c.Context, err)
	}
	info.Name = fmt.Sprintf("context %s at %s", c.Context, config.Host)
	if info.Kubernetes, err = serverVersion(config); err != nil {
		return nil, info, fmt.Errorf("cannot reach %s: %w", info.Name, err)
	}
	progress.Say("cluster: %s, Kubernetes %s; this is run %s", info.Name, info.Kubernetes, c.Run)
	client, err := kube.New(config)
	return client, info, err
}

// serverVersion gives up far sooner than later requests, since a first failure is mostly a wrong address.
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
		if err = versionErr; err == nil {
			version = info.GitVersion
		}
		return err
	})
	return version, err
}

// Open looks at what the cluster has.
func (c Cluster) Open(ctx context.Context, _ []string) (Venue, error) {
	client, info, err := c.Connect()
	if err != nil {
		return nil, err
	}
	return c.open(ctx, client, info)
}

func (c Cluster) open(ctx context.Context, client *kube.Client, info report.Cluster) (*shared, error) {
	venue := &shared{client: client, info: info, controllers: map[string]engine.Controller{}}
	found := map[string]finding{}
	for _, known := range c.Components.Components {
		f := c.detect(ctx, client, known)
		if slices.Contains(c.Profile.Require, known.Name) && (f.missing != "" || f.err != nil) {
			return nil, errors.Join(fmt.Errorf("the profile requires %s: %s", known.Name, f.missing), f.err)
		}
		found[known.Name], venue.controllers[known.Name] = f, deploymentController{c.Setting, client, known}
		if f.missing == "" && f.err == nil {
			venue.info.Components = append(venue.info.Components, report.Component{Name: known.Name, Version: f.version})
		}
	}
	venue.admit = func(demand engine.Demand) error { return c.admit(demand, found) }
	venue.ready = func(ctx context.Context, demand engine.Demand) (err error) {
		for _, name := range demand.Needs {
			err = errors.Join(err, venue.controllers[name].(deploymentController).awaitAsFound(ctx))
		}
		return err
	}
	venue.logs = func(ctx context.Context, needs []string, since time.Time) map[string][]byte {
		logs := map[string][]byte{}
		for _, name := range needs {
			if info.RunsContainers {
				maps.Copy(logs, venue.controllers[name].(deploymentController).logs(ctx, since))
			}
		}
		return logs
	}
	return venue, venue.announce(ctx, c.Setting)
}

// finding is what a cluster has of one component. An error, such as a 403, never counts as "missing".
type finding struct {
	version, missing string
	// traces is set if its API is there, though its controller may not be where the profile says.
	traces bool
	err    error
}

func (c Cluster) detect(ctx context.Context, client *kube.Client, known *component.Component) (f finding) {
	for _, kind := range known.APIs {
		if served, err := client.Serves(kind); !served {
			return finding{missing: fmt.Sprintf("the cluster has no %s in %s", kind.Kind, kind.GroupVersion()), err: err}
		}
	}
	f.version, f.traces = "unknown", len(known.APIs) > 0
	if where := known.Profile; where.Deployment != "" {
		deployment, err := client.AppsV1().Deployments(where.Namespace).Get(ctx, where.Deployment, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			f.missing = fmt.Sprintf("the cluster has no Deployment %s/%s; if it lives elsewhere, set components.%s in the profile", where.Namespace, where.Deployment, known.Name)
			return f
		}
		if err != nil {
			return finding{err: fmt.Errorf("cannot tell whether %s is installed: %w", known.Name, err)}
		}
		f.version, f.err = install.MainContainer(&deployment.Spec.Template).Image, checkScale(deployment)
	}
	if known.Detect != nil && f.err == nil {
		f.missing, f.err = known.Detect(ctx, client, c.Profile)
	}
	return f
}

// checkScale lets through a Deployment that another run has stopped: that run's turn comes first.
func checkScale(deployment *appsv1.Deployment) error {
	if *deployment.Spec.Replicas == 0 && deployment.Labels[undo.ChangedByLabel] == "" {
		return fmt.Errorf("the Deployment %s/%s is scaled to 0", deployment.Namespace, deployment.Name)
	}
	return nil
}

func (c Cluster) admit(demand engine.Demand, found map[string]finding) error {
	skip := func(format string, args ...any) error { return hook.Skip(fmt.Sprintf(format, args...)) }
	for _, needed := range c.Components.Named(demand.Needs...) {
		switch f := found[needed.Name]; {
		case needed.CostsMoney && !needed.Profile.OptIn:
			return skip("costs money on a real cluster; to agree, set components.%s.optIn in the profile", needed.Name)
		case f.err != nil:
			return f.err
		case f.missing != "":
			return skip("needs %s: %s", needed.Name, f.missing)
		}
	}
	for _, name := range demand.Without {
		if f := found[name]; f.err != nil {
			return f.err
		} else if f.missing == "" || f.traces {
			return skip("needs a cluster without %s", name)
		}
	}
	if demand.Disruption != "" && !c.AllowDisruptive {
		return skip("%s, which needs --allow-disruptive", demand.Disruption)
	}
	for _, needed := range c.Components.Named(demand.Needs...) {
		for _, name := range demand.Releases[needed.Name] {
			if release, err := needed.Profile.ReleaseNamed(name); err != nil || release.Image == "" && release != needed.Profile.Release {
				return skip("needs another release of %s: set components.%[1]s.releases.%s.image in the profile", needed.Name, name)
			}
		}
	}
	return nil
}

package cluster

import (
	"context"
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/driver"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// installation has the manifests of a component that the run installs itself.
type installation struct {
	component *component.Component
	options   install.Options
	// current are the objects of the release under test.
	current []*kube.Object
}

func (m *installation) load(ctx context.Context) (err error) {
	m.current, err = m.render(ctx, m.component.Profile.Release)
	return err
}

func (m *installation) render(ctx context.Context, release profile.Release) ([]*kube.Object, error) {
	objects, err := install.Render(ctx, m.component, release, m.options)
	if err != nil {
		return nil, err
	}
	if !m.options.Local {
		return objects, shrinkForKind(m.component.Profile.Install, objects)
	}
	return driver.Localize(m.component, objects)
}

func (m *installation) settings() map[string]any {
	return m.component.InstallSettings(m.options.Neighbors)
}

// install applies a component's manifests, and waits until its Deployments are rolled out and it is ready.
func (c Config) install(ctx context.Context, client *kube.Client, m *installation) error {
	ctx, cancel := context.WithTimeout(ctx, c.Profile.Timeouts.Install.Time())
	defer cancel()
	name, namespace := m.component.Name, m.component.Profile.Namespace
	progress.Say("installing %s %s", name, m.component.Profile.Version)
	defer progress.Waitingf("waiting until %s is ready", name)()
	for _, phase := range []func() error{
		func() error { return install.Apply(ctx, client, namespace, m.current) },
		func() error { return install.WaitForRollouts(ctx, client, namespace, m.current) },
		func() error { return install.WaitForPolicies(ctx, client, m.current) },
		func() error { return c.waitUntilReady(ctx, client, m.component) },
	} {
		if err := phase(); err != nil {
			return fmt.Errorf("installing %s: %w", name, err)
		}
	}
	return nil
}

// checkReleases skips a scenario that starts a release which is not available, or which is the same as the one under test.
func checkReleases(needs []*component.Component, requirements engine.Requirements, key string, available func(*component.Component, profile.Release) bool) error {
	for _, c := range needs {
		for _, name := range requirements.Releases[c.Name] {
			release, err := c.Profile.ReleaseNamed(name)
			switch {
			case name == profile.CurrentRelease:
			case err != nil || !available(c, release):
				return hook.Skipf("needs another release of %s: set components.%[1]s.releases.%s.%s in the profile", c.Name, name, key)
			case release == c.Profile.Release:
				return hook.Skipf("needs another release of %s: components.%[1]s.releases.%s is the one under test", c.Name, name)
			}
		}
	}
	return nil
}

package cluster

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/driver"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// installStack installs the components in parallel. That is safe because their CRDs exist already, and no webhook applies to a controller.
func (c *LocalCluster) installStack(ctx, life context.Context) error {
	if slices.ContainsFunc(c.stack, func(m *installation) bool { return len(m.operands()) > 0 }) {
		if err := c.host.AdoptOperands(ctx, life); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, m := range c.stack {
		controller := &deploymentController{config: c.config, client: c.Client, component: m.component, installation: m, host: c.host}
		controller.logs = func(context.Context, time.Time) map[string][]byte { return c.logsOf(m.component) }
		controller.unreadLogs, controller.local = c.racyFiles(m.component), localRunOn(c.target, m.component, m.options.Neighbors)
		c.controllers[m.component.Name] = controller
		c.host.SetMode(m.component.Name, func(mode *driver.Mode) { mode.Unchanged = controller.local.Unchanged })
		group.Go(func() error {
			// Skip the component's CRDs, because they are already installed and large ones are slow to apply.
			rest := *m
			rest.current = slices.DeleteFunc(slices.Clone(m.current), func(o *kube.Object) bool { return o.GroupVersionKind() == kube.CRD })
			if err := c.config.install(ctx, c.Client, &rest); err != nil {
				return c.explainInstall(m, err)
			}
			if c.target.AsShipped && (controller.local.Unchanged || !m.component.HasOptionalLocal()) {
				return c.offerAPIServices(ctx, m)
			}
			return nil
		})
	}
	return group.Wait()
}

// offerAPIServices installs a component's APIServices, and removes them again if their server does not answer.
func (c *LocalCluster) offerAPIServices(ctx context.Context, m *installation) error {
	const patience = 30 * time.Second
	waiting, cancel := clock.WithTimeout(ctx, patience)
	defer cancel()
	err := installAPIServices(waiting, c.Client, m.apiServices)
	if err == nil {
		return nil
	}
	progress.Say("the APIServices of %s are left out: %v", m.component.Name, err)
	return c.Client.Remove(ctx, m.apiServices...)
}

// explainInstall adds the likely cause to the error of an installation: a Job that has not really run, or else the ends of the logs.
func (c *LocalCluster) explainInstall(m *installation, err error) error {
	exit, exited := errors.AsType[*hook.ExitError](err)
	if !exited {
		for _, file := range c.host.LogFiles(m.component) {
			err = fmt.Errorf("%w\n%s: %s", err, strings.TrimSuffix(filepath.Base(file), ".log"), process.LogEnd(file))
		}
		return err
	}
	simulated := lists.Filter(m.current, func(o *kube.Object) bool { return o.GroupVersionKind() == kube.Job && !m.component.HasJob(o.GetName()) })
	if exit.Name != m.component.Name || len(simulated) == 0 {
		return err
	}
	return fmt.Errorf("%w\nthe Job %s of its manifests was only simulated, so what it would create is missing; list it under jobs in %s to run it, "+
		"or add a cert-manager Certificate to extraManifests if it only makes a TLS Secret", err, strings.Join(lists.Map(simulated, (*kube.Object).GetName), " and the Job "), m.component.Pos.File)
}

func (c *LocalCluster) logsOf(of *component.Component) map[string][]byte {
	logs := map[string][]byte{}
	for _, file := range c.host.LogFiles(of) {
		logs[filepath.Base(file)] = process.Tail(file, 4<<20)
	}
	return logs
}

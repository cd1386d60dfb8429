package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Up starts a local cluster with some components and those that --real names, and keeps it until the context ends.
// Ready gets the path of its kubeconfig.
func (p *Plan) Up(ctx context.Context, names []string, ready func(kubeconfig string)) (err error) {
	names = slices.Concat(names, p.real)
	for i := 0; i < len(names); i++ {
		c, err := p.Components.Find(names[i])
		if err != nil {
			return err
		}
		if j := slices.IndexFunc(p.Components.Named(names...), c.Clashes); j >= 0 {
			return fmt.Errorf("%s and %s cannot share a cluster", c.Name, p.Components.Named(names...)[j].Name)
		}
		if len(c.Controllers) > 0 && !c.CanRun(c.Profile.Release) && p.Fakes[c.Name] == nil {
			return fmt.Errorf("%s cannot be built here; give its program, as in --real=%[1]s=PATH", c.Name)
		}
		names = append(names, slices.DeleteFunc(slices.Clone(c.Needs), func(need string) bool { return slices.Contains(names, need) })...)
	}
	opened, err := p.Local().Start(ctx, slices.Compact(slices.Sorted(slices.Values(names))))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, opened.Close(context.WithoutCancel(ctx))) }()
	kubeconfig, err := opened.Publish(ctx)
	if err != nil {
		return err
	}
	ready(kubeconfig)
	<-ctx.Done()
	return nil
}

// StartKueue starts a local cluster with real Kueue, on the plan's profile with some changes.
func (p *Plan) StartKueue(ctx context.Context, changed profile.Profile, others ...string) (_ *cluster.LocalCluster, err error) {
	local := p.Local()
	if local.Config, err = catalog.Resolve(p.unresolved, changed); err != nil {
		return nil, err
	}
	local.Run, local.KeepLog = p.Run, p.KeepLog
	opened, err := local.Start(ctx, append([]string{"kueue"}, others...))
	if err == nil && slices.ContainsFunc(opened.Info().Components, func(c report.Component) bool { return c.Fake && c.Name == "kueue" }) {
		return nil, errors.Join(errors.New("Kueue's program cannot be built here; give it as --real=kueue=PATH"), opened.Close(ctx)) //nolint:staticcheck // It is a name.
	}
	return opened, err
}

// HasOwnNodes reports whether a profile or --set has described the nodes.
func (p *Plan) HasOwnNodes() bool { return p.ownNodes }

package cluster

import (
	"context"
	"errors"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// CanRefit reports whether an open cluster can be changed to serve other components. Only a simulation can.
func CanRefit(target Target, opened Cluster, needs []string) bool {
	_, isSimulation := opened.(*worlds)
	local, isLocal := target.(Local)
	return isSimulation && (!isLocal || !local.serves(needs))
}

// Refit reuses the control plane of an idle simulation for other components, which is cheaper than starting a new one.
// The caller must not use or close opened afterwards, even if Refit fails.
func Refit(ctx context.Context, opened Cluster, needs []string) (Cluster, error) {
	old := opened.(*worlds)
	if err := old.clear(ctx, old.Components.Named(needs...)); err != nil {
		return nil, errors.Join(err, old.plane.Stop())
	}
	return old.openOn(ctx, old.plane, needs, old.installed)
}

// clear removes the fakes' webhooks, and the CRDs that clash with those of the next components.
func (w *worlds) clear(ctx context.Context, next []*component.Component) (err error) {
	ctx, cancel := context.WithTimeout(ctx, w.Profile.Timeouts.Install.Time())
	defer cancel()
	clashing := lists.Filter(w.installed, func(c *component.Component) bool { return slices.ContainsFunc(next, c.Clashes) })
	w.installed = slices.DeleteFunc(w.installed, func(c *component.Component) bool { return slices.Contains(clashing, c) })
	crds, err := crdsOf(w.fakesOf(clashing)...)
	if err != nil {
		return err
	}
	for _, crd := range crds {
		if err := removeCRD(ctx, w.plane.Client, crd); err != nil {
			return err
		}
	}
	if err := w.plane.webhooks.Unregister(ctx, w.plane.Client); err != nil {
		return err
	}
	w.plane.webhooks = &sim.Webhooks{}
	// Create a new client, because the old one has cached the kinds that were removed.
	w.plane.Client, err = kube.New(w.plane.Client.Config)
	return err
}

// removeCRD deletes a CRD. It first removes the finalizers from the CRD's objects, because the fakes that would remove them have stopped.
func removeCRD(ctx context.Context, client *kube.Client, crd *kube.Object) error {
	objects, err := client.List(ctx, kube.Scope{Kind: kube.KindsOf(crd)[0]})
	if err != nil {
		return err
	}
	for _, object := range objects {
		if len(object.GetFinalizers()) == 0 {
			continue
		}
		if _, err := client.Merge(ctx, object, map[string]any{"metadata": map[string]any{"finalizers": nil}}); err != nil {
			return err
		}
	}
	return client.Remove(ctx, crd)
}

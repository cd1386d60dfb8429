package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

const kindPrefix = "seatrial-"

// Engine is all that touches Docker.
type Engine interface {
	List() ([]string, error)
	Create(name, kubeconfig string, settings profile.Kind, patience time.Duration) error
	Load(name string, images []string) error
	Delete(name, kubeconfig string) error
}

// Kind creates a cluster of its own for each group of scenarios.
type Kind struct {
	Setting
	Engine Engine
	// Keep, if set, is asked whether a cluster should outlast the run.
	Keep func() bool
}

// Clash is true where one scenario needs what the other cannot have.
func (k Kind) Clash(a, b *scenario.Scenario) bool { return k.installsClash(a, b) }

// Open creates a cluster and installs the components. One without an install source is left out, so its scenarios are skipped.
func (k Kind) Open(ctx context.Context, needs []string) (Venue, error) {
	if _, err := k.clusters(); err != nil {
		return nil, err
	}
	manifests := map[string][]*kube.Object{}
	for _, c := range k.Components.Named(needs...) {
		if c.Profile.Install.IsEmpty() || c.CostsMoney && !c.Profile.OptIn {
			progress.Say("not installing %s: the profile needs components.%[1]s.install, and optIn if it costs money", c.Name)
			continue
		}
		var err error
		if manifests[c.Name], err = install.Render(ctx, c, k.Profile); err != nil {
			return nil, err
		}
	}
	claim, err := claimCluster(kindPrefix + k.Run + "-" + rand.String(3))
	if err != nil {
		return nil, err
	}
	remove := func(context.Context) error {
		if k.Keep == nil || !k.Keep() {
			return k.remove(claim)
		}
		progress.Say("kept the KinD cluster %s; its kubeconfig is %s, and --kind --sweep deletes it", claim.name, claim.kubeconfig())
		return claim.lock.Close()
	}
	venue, err := k.create(ctx, claim, manifests)
	if err != nil {
		return nil, errors.Join(err, remove(ctx))
	}
	venue.closers = append([]func(context.Context) error{remove}, venue.closers...)
	return venue, nil
}

func (k Kind) clusters() ([]string, error) {
	names, err := k.Engine.List()
	if err != nil {
		return nil, fmt.Errorf("--kind needs a running Docker engine; without one, use the simulation or --real: %w", err)
	}
	return names, nil
}

func (k Kind) create(ctx context.Context, claim *clusterClaim, manifests map[string][]*kube.Object) (*shared, error) {
	progress.Say("creating the KinD cluster %s; its kubeconfig is %s", claim.name, claim.kubeconfig())
	done := progress.Waitingf("creating the KinD cluster and loading %d images", len(k.Profile.Kind.LoadImages))
	err := k.Engine.Create(claim.name, claim.kubeconfig(), k.Profile.Kind, k.Profile.Timeouts.Install.Time())
	if err == nil && ctx.Err() == nil && len(k.Profile.Kind.LoadImages) > 0 {
		err = k.Engine.Load(claim.name, k.Profile.Kind.LoadImages)
	}
	if done(); errors.Join(err, context.Cause(ctx)) != nil {
		return nil, errors.Join(err, context.Cause(ctx))
	}
	cluster := Cluster{Setting: k.Setting, Kubeconfig: claim.kubeconfig(), AllowDisruptive: true}
	client, info, err := cluster.Connect()
	if err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, k.Profile.Timeouts.Install.Time())
	defer cancel()
	err = errors.Join(install.AwaitDNS(waiting, client), install.Apply(waiting, client, "", k.CRDs))
	// The profile's requirements hold for the run as a whole, and this cluster serves a part of it.
	cluster.Profile.Require = nil
	for _, c := range k.Components.Components {
		if objects, wanted := manifests[c.Name]; wanted && err == nil {
			err = install.Component(ctx, client, c, k.Profile, k.Run, objects)
			cluster.Profile.Require = append(cluster.Profile.Require, c.Name)
		}
	}
	if err != nil {
		return nil, err
	}
	return cluster.open(ctx, client, info)
}

func (k Kind) remove(claim *clusterClaim) error {
	defer progress.Waitingf("deleting the KinD cluster %s", claim.name)()
	if err := k.Engine.Delete(claim.name, claim.kubeconfig()); err != nil {
		return errors.Join(err, claim.lock.Close())
	}
	return errors.Join(os.RemoveAll(claim.dir), claim.lock.Close())
}

// Sweep deletes the clusters that this user's dead runs created.
func (k Kind) Sweep(say func(string)) error {
	names, err := k.clusters()
	for _, name := range names {
		dir, pathErr := cache.Path(name)
		if _, statErr := os.Stat(dir); pathErr != nil || statErr != nil || !strings.HasPrefix(name, kindPrefix) {
			continue
		}
		if claim, claimErr := claimCluster(name); claimErr == nil {
			say("KinD cluster " + name)
			err = errors.Join(err, k.remove(claim))
		}
	}
	return err
}

// clusterClaim is a lock that the system frees when its process dies, which is how a sweep tells a dead run.
type clusterClaim struct {
	name, dir string
	lock      *flock.Flock
}

func claimCluster(name string) (*clusterClaim, error) {
	dir, err := cache.Path(name)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	claim := &clusterClaim{name, dir, flock.New(filepath.Join(dir, "lock"))}
	if locked, err := claim.lock.TryLock(); !locked {
		return nil, errors.Join(errors.New("a live run has the cluster "+name), err)
	}
	return claim, nil
}

func (c *clusterClaim) kubeconfig() string { return filepath.Join(c.dir, "kubeconfig") }

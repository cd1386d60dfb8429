// Package check has what measuring a configuration of queues takes for any scheduler: reading the objects and the nodes, applying them,
// collecting the findings, and comparing two configurations. It names no scheduler. What to measure is up to a Scheduler.
//
// A row is one line of the table. A probe is work that measures a row. A finding is a problem, which fails the check, or a warning.
package check

import (
	"cmp"
	"context"
	"errors"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Scheduler is all that a check and a replay know about reading and measuring one scheduler's configuration.
type Scheduler interface {
	// HasQueues reports whether the documents have anything to measure. HasQuotas reports whether they can be measured without a cluster's queues.
	HasQueues(documents []*yamlfile.Node) bool
	HasQuotas(documents []*yamlfile.Node) bool
	// CheckRelease returns an error unless a release can be measured.
	CheckRelease(release string) error
	// ReadLive completes the files' documents with the objects that they need from a cluster. If queuesToo is set, it also reads the cluster's queues.
	ReadLive(ctx context.Context, client *kube.Client, files []*yamlfile.Node, queuesToo bool, settings profile.Profile) (*Live, error)
	// Measure applies a configuration to a new cluster, and submits work to it. Mistakes in the configuration are findings, not errors.
	// If the context ends, it returns what it has measured so far together with the error.
	Measure(ctx context.Context, input Input, settings profile.Profile, start Starter) (*Result, error)
	// Unmeasured reads a configuration, and returns it as a result without rows.
	Unmeasured(documents []*yamlfile.Node, settings profile.Profile) *Result
	// Stage reads a configuration for a caller that submits its own work.
	Stage(input Input, settings profile.Profile) (*Staged, error)
}

// Input is a configuration, and the nodes on which it is measured.
type Input struct {
	// Documents are in an order in which they can be applied.
	Documents []*yamlfile.Node
	// Nodes are real nodes, and Pools are node pools from a profile. If both are nil, the check generates nodes that fit the quotas.
	Nodes, Pools []profile.NodeGroup
	// Cluster is the user's cluster, which is only read. It may be nil.
	Cluster *kube.Client
	// Live holds what was read from the user's cluster. It may be nil.
	Live *Live
	// Warnings and Notes come from reading the files.
	Warnings []report.Finding
	Notes    []string
}

// HasNodes reports whether the user has given the nodes.
func (i Input) HasNodes() bool { return i.Nodes != nil || i.Pools != nil }

// Starter starts a local cluster with the real scheduler and the named components. The profile gives its nodes and settings.
type Starter func(ctx context.Context, settings profile.Profile, others ...string) (*cluster.LocalCluster, error)

// Result is a finished check.
type Result struct {
	Report report.Report
	// Profile is the one that was measured with, and Release describes the scheduler's release in it.
	Profile profile.Profile
	Release string
	Dialect Dialect
	// Write saves the probes as scenarios, with the configuration and the nodes that they were measured on. It replaces no file.
	Write func(dir string) error
}

// ReleaseOf describes the release of a component that a profile runs.
func ReleaseOf(settings profile.Profile, name string) string {
	release := settings.Components[name].Release
	if own := cmp.Or(release.Binary, release.Source); own != "" {
		return "from " + own
	}
	return cmp.Or(release.Version, "as it is built here")
}

// WithSession opens a session with exclusive use of the cluster, calls work, and then stops the cluster.
func WithSession(ctx context.Context, local *cluster.LocalCluster, scheduler string, work func(context.Context, *engine.Session) error) (err error) {
	defer func() { err = errors.Join(err, local.Close(context.WithoutCancel(ctx))) }()
	session, err := engine.OpenWhole(ctx, local, "check", scheduler)
	if err != nil {
		return err
	}
	if err = work(session.Context(), session); err != nil {
		// If the session has ended, for example because the scheduler exited, return the cause. It says more than the error of the cancelled request.
		err = cmp.Or(context.Cause(session.Context()), err)
	}
	// Closing the cluster returns every data race, so the session's would be a second copy.
	if closeErr := session.Close(context.WithoutCancel(ctx)); !errors.As(closeErr, new(cluster.DataRace)) {
		return errors.Join(err, closeErr)
	}
	return err
}

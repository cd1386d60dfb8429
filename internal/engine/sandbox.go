// Package engine carries out one scenario in a sandbox. It knows no component and no target by name.
package engine

import (
	"context"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/search/crash"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Cluster is a control plane on which scenarios can run.
type Cluster interface {
	Info() report.Cluster
	// Namespaced reports whether objects of a kind have a namespace. It is called before Enter.
	Namespaced(kind kube.Kind) (bool, error)
	// Enter waits for the scenario's turn. It returns a hook.Skip if the scenario cannot run here.
	Enter(ctx context.Context, requirements Requirements) (Sandbox, error)
}

// Requirements are what a scenario asks of a cluster.
type Requirements struct {
	Name, ID, Namespace string
	Needs, Without      []string
	// Settings are those that the needed components must have already.
	Settings scenario.NeededSettings
	// Real is set for a scenario that no fake can serve.
	Real bool
	// Disruption says how the scenario would disturb others that share its nodes and controllers, or is empty.
	Disruption string
	// FailsNode is set if a step makes a node fail or recover.
	FailsNode bool
	// An Exclusive scenario runs alone. Others take turns only where their Claims conflict.
	Exclusive bool
	Claims    []kube.Claim
	// Room has the requests of its large pods. Scenarios take turns where theirs do not fit together.
	Room []capacity.Amounts
	// Releases has the other versions that it starts, by component.
	Releases map[string][]string
	// Faults are switched on in the scenario's fakes, by name.
	Faults []string
	// Crash, which may be nil, must hear the writes of its component, and says when that fails.
	Crash *crash.Tap
	// Observer hears the changes of synced scopes. OnWatchError also gets anything else that must end the scenario.
	Observer kube.Observer
}

// Sandbox is one scenario's share of a cluster.
type Sandbox interface {
	Client() *kube.Client
	Feed
	Clock
	// AwaitNamespace returns once a namespace that the scenario has created takes pods.
	AwaitNamespace(ctx context.Context, name string) error
	// AwaitRemoval returns once objects whose deletion has begun are gone. After the limit it says what holds them.
	AwaitRemoval(ctx context.Context, limit time.Duration, objects []*kube.Object) error
	// CheckLookup returns a hook.Unmodelled if a fake never writes what is looked for, and the real controller would.
	// It returns a hook.Caveat if the real controller's releases differ.
	CheckLookup(lookup hook.Lookup) error
	// Yield may let controllers act between two writes of one step, as real ones can.
	Yield(ctx context.Context) error

	Nodes(ctx context.Context) ([]capacity.Node, error)
	// ChangeNode lasts until RestoreNodes, which does nothing if no node was changed.
	ChangeNode(ctx context.Context, change scenario.NodeChange) error
	RestoreNodes(ctx context.Context) error
	// Controller returns the controls of a component that the scenario needs.
	Controller(name string) Controller
	// Logs returns the components' logs by file name.
	Logs(ctx context.Context) map[string][]byte
	// CanAbandon reports whether the scenario's objects need no teardown, because Leave disposes of them and their deletion cannot fail.
	CanAbandon() bool
	// Leave ends the scenario's turn.
	Leave(ctx context.Context) error
}

// LocalLogs is a Sandbox that may run controllers as processes of this machine. The API server cannot reach their logs.
type LocalLogs interface {
	// PodLog returns what the program of a controller's pod has printed so far, and false for any other pod.
	PodLog(pod *kube.Object) ([]byte, bool)
}

// Feed delivers a cluster's changes.
type Feed interface {
	// Sync has the observer follow a scope, and returns when the observer is up to date.
	Sync(ctx context.Context, scope kube.Scope) error
	// OrderedChanges reports whether the observer hears the changes of all kinds in one order.
	OrderedChanges() bool
	// Notify signals changes in a scope of any cluster, until the context ends.
	Notify(ctx context.Context, client *kube.Client, scope kube.Scope, changed chan struct{}) error
}

// Clock tells the time, and lets it pass.
type Clock interface {
	Now() time.Time
	// Settle lets controllers finish what they can do at once, where that can be known.
	// It keeps returning an error once the controllers can act no more.
	Settle(ctx context.Context) error
	// Wait asks done now and after changes, until it is true or the limit is over.
	Wait(ctx context.Context, limit time.Duration, changed <-chan struct{}, done func() bool) (bool, error)
	// QuietPeriod is how long nothing must change, after Settle, for the cluster to count as at rest. It may be zero.
	QuietPeriod() time.Duration
	// Outlook says whether waiting longer could have helped, or is empty.
	Outlook() string
}

// Controller starts and stops a component.
type Controller interface {
	// Start begins a start, with all the settings that the scenario has given so far.
	Start(ctx context.Context, settings map[string]any) error
	// AwaitStart returns once the component is ready.
	AwaitStart(ctx context.Context) error
	Stop(ctx context.Context, kill bool) error
	AwaitStop(ctx context.Context) error
	// Restore leaves the component ready, with the settings that it had before the scenario.
	// It does nothing if the scenario left the component as it was.
	Restore(ctx context.Context) error
}

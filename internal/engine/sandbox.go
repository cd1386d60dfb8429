package engine

import (
	"context"
	"errors"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/engine/observe"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/search/crash"
	"github.com/seatrial-k8s/seatrial/internal/search/stale"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Cluster is a control plane on which sessions can be opened.
type Cluster interface {
	Info() report.Cluster
	// Clock returns the clock that the cluster's programs share, which is nil for the wall clock.
	Clock() *clock.Virtual
	// Namespaced reports whether objects of a kind have a namespace. It is called before Enter.
	Namespaced(kind kube.Kind) (bool, error)
	// Enter waits until the session may run. It returns a hook.Skip if it cannot run on this cluster.
	Enter(ctx context.Context, requirements Requirements) (Sandbox, error)
}

// Requirements are what a session asks of a cluster.
type Requirements struct {
	Name, ID, Namespace string
	Needs, Without      []string
	// Settings are those that the needed components must have already.
	Settings scenario.NeededSettings
	// Real is set for a scenario that must not run on fakes.
	Real bool
	// VirtualClock is set for a scenario that would take too long on the wall clock.
	VirtualClock bool
	// Disruption says how the scenario would disturb others that share its nodes and controllers, or is empty.
	Disruption string
	// Changes are what the steps patch or delete outside the session's namespace. If that includes a component's object, the session is disruptive.
	Changes []kube.Scope
	// Reads has the kind and the namespace of each pattern. The namespace of a metric is its controller.
	Reads []kube.Scope
	// Elections names the components that must elect a leader, because a step gives them replicas or restarts their leader.
	Elections []string
	// StepSettings are those that steps give to components, as far as they are known.
	StepSettings []StepSettings
	// FailsNode is set if a step makes a node fail or recover.
	FailsNode bool
	// Exclusive is set if the scenario must run alone. Other scenarios run in parallel unless their Claims conflict.
	Exclusive bool
	Claims    []kube.Claim
	// Room holds the requests of the scenario's large pods. Scenarios whose pods do not fit together run one at a time.
	Room []capacity.Amounts
	// Releases lists, for each component, the other versions that the scenario starts.
	Releases map[string][]string
	// Faults names the faults to enable in the scenario's fakes.
	Faults []string
	// Crash, which may be nil, must be notified of each write by its component. It decides when the component fails.
	Crash *crash.Tap
	// Stale, which may be nil, must be asked before its component gets an event.
	Stale *stale.View
	// Observer gets the changes of the synced scopes. Its OnWatchError also gets any other error that must end the session.
	Observer kube.Observer
}

// Sandbox is what a cluster provides for one session.
type Sandbox interface {
	Client() *kube.Client
	observe.Feed
	Clock
	Nodes
	Simulator
	// Notify signals changes in a scope of any cluster, until the context ends.
	Notify(ctx context.Context, client *kube.Client, scope kube.Scope, changed chan struct{}) error
	// WaitForNamespace returns once a new namespace accepts pods.
	WaitForNamespace(ctx context.Context, name string) error
	// WaitForRemoval returns once deleted objects are gone. After the timeout it returns an error that says what blocks their deletion.
	WaitForRemoval(ctx context.Context, timeout time.Duration, objects []*kube.Object) error
	// Controller returns the controls of a component that the session needs.
	Controller(name string) Controller
	// Logs returns the components' logs by file name.
	Logs(ctx context.Context) map[string][]byte
	// Leave releases the sandbox, so that the sessions that are waiting for it can run.
	Leave(ctx context.Context) error
}

// Clock tells the time, and lets it pass.
type Clock interface {
	Now() time.Time
	// Settle lets the controllers finish all work that is not waiting for a timer, if the cluster can detect that.
	// Once the controllers can no longer act, it always returns an error.
	Settle(ctx context.Context) error
	// Wait calls done now and after changes, until it returns true or the timeout is over.
	Wait(ctx context.Context, timeout time.Duration, changed <-chan struct{}, done func() bool) (bool, error)
	// QuietPeriod returns how long nothing must change, after Settle, before the cluster counts as idle. It may be zero.
	QuietPeriod() time.Duration
	// TimeoutHint returns a note for a timeout message that says whether waiting longer could have helped. It may be empty.
	TimeoutHint() string
}

// Nodes reads and changes the cluster's nodes.
type Nodes interface {
	Nodes(ctx context.Context) ([]capacity.Node, error)
	// ChangeNode changes a node until RestoreNodes is called. RestoreNodes does nothing if no node was changed.
	ChangeNode(ctx context.Context, change scenario.NodeChange) error
	RestoreNodes(ctx context.Context) error
}

// Simulator has the methods that matter only where fakes run.
type Simulator interface {
	// CheckLookup returns a hook.Unmodelled if a check looks for something that the real controller writes and its fake never does.
	// It returns a hook.Caveat if the behavior differs between releases of the real controller.
	CheckLookup(lookup hook.Lookup) error
	// Yield may let the fakes act between two writes of one step, as real controllers can.
	Yield(ctx context.Context) error
	// CanAbandon reports whether the session's objects need no teardown, because Leave disposes of them and their deletion cannot fail.
	CanAbandon() bool
}

// Controller starts and stops a component. The parameter only is the name of one of its controllers, or empty for all.
type Controller interface {
	// Start starts the component with all the settings that the scenario has given so far. It does not wait until the component is ready.
	Start(ctx context.Context, only string, settings map[string]any) error
	// SetReplicas sets the replicas that a controller gets from its next start on.
	SetReplicas(only string, replicas int32) error
	// WaitForStart returns once the component is ready.
	WaitForStart(ctx context.Context, only string) error
	Stop(ctx context.Context, only string, kill bool) error
	// WaitForStop returns once the stopped pods are gone. It then returns ErrScaledUp if somebody has started others.
	WaitForStop(ctx context.Context, only string) error
	// DeleteLeader deletes the pod that holds a controller's Lease. The function that it returns waits until another pod holds it.
	DeleteLeader(ctx context.Context, only string, kill bool) (waitForNext func(context.Context) error, _ error)
	// Restore leaves the component ready, with the settings that it had before the scenario.
	// It does nothing if the scenario left the component as it was.
	Restore(ctx context.Context) error
}

// ErrScaledUp means that a stopped controller did not stay stopped.
var ErrScaledUp = errors.New("its Deployment was scaled up again, as an operator does; stop the operator first")

// Guard is implemented by a Sandbox whose nodes and controllers are shared.
// The sandbox checks its own methods. The session calls the guard before a write that could disturb others.
type Guard interface {
	// CheckDisruption returns a hook.Skip if the run may not disturb the cluster, and an error if the scenario does not run alone.
	CheckDisruption(ctx context.Context, disruption string) error
	// AllowsDisruption reports whether the run may disturb the cluster.
	AllowsDisruption(ctx context.Context) bool
}

// Lender is implemented by a Sandbox with real components. A disruptive session may change their own objects, which Controller.Restore and Return undo.
type Lender interface {
	// Lends reports whether an object belongs to a component that the session needs. If so, it returns the error of Guard.CheckDisruption.
	Lends(ctx context.Context, object *kube.Object) (bool, error)
	// Borrow records how to undo a change to such an object, before the change is made. after is nil for a deletion.
	Borrow(ctx context.Context, before, after *kube.Object) error
	// Return undoes the changes to objects of custom kinds. It is called when the components are running and the session's objects are gone,
	// because a component's webhook may have to approve the change.
	Return(ctx context.Context) error
}

// LocalLogs is implemented by a Sandbox that may run controllers as local processes. The API server cannot reach their logs.
type LocalLogs interface {
	// PodLog returns what the program of a controller's pod has printed so far, and false for any other pod.
	PodLog(pod *kube.Object) ([]byte, bool)
}

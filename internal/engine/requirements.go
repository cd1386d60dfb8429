// Package engine carries out one scenario on a stage. It knows no component and no target by name.
package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Venue is a control plane on which scenarios can run.
type Venue interface {
	Info() report.Cluster
	// Enter waits for the scenario's turn. It returns a hook.Skip if the scenario cannot run here.
	Enter(ctx context.Context, demand Demand) (Stage, error)
}

// Demand is what a scenario asks of a venue.
type Demand struct {
	Name, ID, Namespace string
	Needs, Without      []string
	// Disruption says how the scenario disturbs others, or is empty.
	Disruption string
	Exclusive  bool
	// Releases has the other versions that it starts, by component.
	Releases map[string][]string
	Faults   []*sim.Fault
	// Observer hears the changes of synced scopes, and of anything that must end the scenario.
	Observer kube.Observer
}

// Stage is one scenario's view of a venue.
type Stage interface {
	Client() *kube.Client
	// Sync has the observer follow a scope, and returns when it is up to date.
	Sync(ctx context.Context, scope kube.Scope) error
	// Virtual reports that the clock is virtual, and that the observer hears all kinds in one order.
	Virtual() bool
	Now() time.Time
	// Settle lets controllers finish what they can do at once, where that can be known.
	Settle(ctx context.Context) error
	// Wait asks done now and after changes, until it is true or the limit is over.
	Wait(ctx context.Context, limit time.Duration, changed <-chan struct{}, done func() bool) (bool, error)
	// Outlook says whether waiting longer could have helped, or is empty.
	Outlook() string
	Rooms(ctx context.Context) ([]capacity.Node, error)
	Controller(name string) Controller
	// Logs returns the components' logs by file name.
	Logs(ctx context.Context) map[string][]byte
	Leave(ctx context.Context) error
}

// Controller starts and stops a component.
type Controller interface {
	// Start begins a start, with all the settings that the scenario has given so far.
	Start(ctx context.Context, settings map[string]any) error
	// AwaitStart returns once the component works.
	AwaitStart(ctx context.Context) error
	Stop(ctx context.Context, kill bool) error
	AwaitStop(ctx context.Context) error
	// Restore leaves it freshly started and working, with the settings that it had before the scenario.
	Restore(ctx context.Context) error
}

// demandOf looks at the steps that may run. Those whose `when` needs the cluster are assumed to.
func demandOf(run scenario.Run, needs []*component.Component, vars expr.Vars) Demand {
	demand := Demand{Name: run.FullName(), Needs: run.Needs, Without: run.Without, Exclusive: run.Exclusive, Releases: map[string][]string{}}
	for _, c := range needs {
		if c.Ledger {
			demand.Disruption = "ends with a restart of " + c.Name
		}
	}
	for _, step := range slices.Backward(run.AllSteps()) {
		if wanted, err := isWanted(step, vars); err == nil && !wanted {
			continue
		}
		if step.Verb == scenario.Node {
			demand.Disruption = "changes a node"
		}
		if step.Component != "" {
			demand.Disruption = fmt.Sprintf("%ss %s", step.Verb, step.Component)
			if release, err := expr.Render(step.With[component.ReleaseSetting], vars); err == nil && release != nil {
				demand.Releases[step.Component] = append(demand.Releases[step.Component], fmt.Sprint(release))
			}
		}
	}
	demand.Exclusive = demand.Exclusive || demand.Disruption != ""
	return demand
}

func isWanted(step *scenario.Step, vars expr.Vars) (bool, error) {
	if step.WhenExpr == nil {
		return true, nil
	}
	return step.WhenExpr.Bool(vars)
}

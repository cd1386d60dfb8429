package engine

import (
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/search/crash"
	"github.com/seatrial-k8s/seatrial/internal/search/stale"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Options are the same for all scenarios of a run.
type Options struct {
	RunID      string
	Profile    profile.Profile
	Components component.Set
	Hooks      hook.Registry
	// Faults names the faults to enable in the fakes.
	Faults []string
	// Crash, which may be nil, is notified of each write by one component. It can be used for only one scenario.
	Crash *crash.Tap
	// Stale, which may be nil, decides when one component gets the events of its watches. It too can be used for only one scenario.
	Stale *stale.View
	// Artifacts is the folder for evidence. Without one, none is saved.
	Artifacts    string
	Update, Keep bool
	// Secrets, which may be nil, is shared by all scenarios of a run, so that each also hides the secrets of the others.
	Secrets *redact.Secrets
	// Command returns the command that runs a scenario again.
	Command func(name string) string
	// RealCommand returns the command that runs a scenario again with realFlag, which is --real or --run-pods.
	RealCommand func(name, realFlag string) string
	// SweepCommand is the command that removes a run's kept objects. TimeoutFlag is the flag that sets the run's deadline. Both appear in messages.
	SweepCommand, TimeoutFlag string
	// BeforeTeardownOfFailure, which may be nil, is called before a failed scenario is torn down. Teardown starts only when the call returns.
	BeforeTeardownOfFailure func(failed report.Scenario, namespace string)
	// OnLeave, which may be nil, is called when the next scenario may begin. This one's teardown may still be running.
	OnLeave func()
}

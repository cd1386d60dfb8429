package run

import (
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Advice holds the parts of messages that differ between the front ends. A message may name a flag directly only if both front ends spell it the same.
type Advice struct {
	// Command returns the shell command that starts this front end with the given options.
	Command func(Options) string
	// TimeoutFlag is the flag that sets the run's deadline. It is empty if the front end sets none.
	TimeoutFlag string
}

// command returns the shell command for the options, or "" without a front end.
func (o Options) command() string {
	if o.Advice.Command == nil {
		return ""
	}
	return o.Advice.Command(o)
}

// unfiltered returns the options for one plain run of all scenarios, on the same target and with the same seed.
func (o Options) unfiltered() Options {
	o.Selection, o.Shard = Selection{Parent: o.Selection.Parent}, report.Shard{}
	o.FaultMatrix, o.Explore, o.Points, o.Budget, o.Watch = false, "", "", 0, false
	return o
}

// repeating returns the options that run one scenario again.
func (o Options) repeating(name string) Options {
	o = o.unfiltered()
	o.Selection.Run = o.Selection.patternOf(name)
	return o
}

// withoutFake changes the options from the simulation to the local cluster. flag is what the fake's error suggests: --real=VALUE or --run-pods.
func (o Options) withoutFake(flag string) Options {
	o.Simulate, o.Faults, o.Seed = false, nil, 0
	if value, isReal := strings.CutPrefix(flag, "--real="); !isReal {
		o.RunPods = true
	} else if !slices.Contains(o.Real, value) {
		o.Real = append(slices.Clone(o.Real), value)
	}
	return o
}

// ListAdvice returns a message that tells the user how to list all scenarios that the options load.
func (o Options) ListAdvice() string {
	return "list them with: " + Options{List: true, Scenarios: o.Scenarios, Profiles: o.Profiles, Sets: o.Sets, Advice: o.Advice}.command()
}

// sweepCommand returns the command that sweeps the run's cluster, or "" if that cluster ends with the run.
// A sweep needs only leaseNamespace from the profile. The profile files are omitted, because they may name components that a sweep does not load.
func sweepCommand(o Options, settings profile.Profile) string {
	if !o.Kind && !o.NamesCluster() {
		return ""
	}
	sweep := Options{Sweep: true, Kind: o.Kind, Kubeconfig: o.Kubeconfig, Context: o.Context, Advice: o.Advice}
	if settings.LeaseNamespace != profile.Default().LeaseNamespace {
		sweep.Sets = []string{"leaseNamespace=" + settings.LeaseNamespace}
	}
	return sweep.command()
}

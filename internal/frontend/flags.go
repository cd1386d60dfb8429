package frontend

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/run"
	"github.com/seatrial-k8s/seatrial/internal/search/crash"
)

const defaultArtifacts = "artifacts"

// bindFlags returns a flag for each option that a user can type. It leaves the options as they are.
// Each front end offers some of these flags, and a command line is also written from them.
func bindFlags(o *run.Options) *pflag.FlagSet {
	set := pflag.NewFlagSet("seatrial", pflag.ContinueOnError)
	text := func(value *string, name, usage string) { set.StringVar(value, name, *value, usage) }
	list := func(value *[]string, name, usage string) { set.StringArrayVar(value, name, *value, usage) }
	boolean := func(value *bool, name, usage string) { set.BoolVar(value, name, *value, usage) }

	list(&o.Scenarios, "scenarios", "run the scenarios under this `folder` instead of the built-in ones; can be repeated")
	list(&o.Profiles, "config", "a profile `file`; of several, the later wins")
	list(&o.Sets, "set", "set one value of the profile, as `KEY=VALUE`; can be repeated")

	text(&o.Selection.Run, "run", "select scenarios by a `pattern` for each level of their names, as in kueue/quota")
	text(&o.Selection.Skip, "skip", "leave out scenarios by a `pattern`")
	set.Var((*labels)(&o.Selection.Labels), "labels", "select scenarios by labels, as `KEY=VALUE`")
	set.Var((*labels)(&o.Selection.SkipLabels), "skip-labels", "leave out scenarios by labels, as `KEY=VALUE`")
	set.Var(parsed[report.Shard]{&o.Shard, report.ParseShard}, "shard", "run only part `I/N` of the selection")

	boolean(&o.Simulate, "simulate", "run on fakes, in virtual time")
	list(&o.Real, "real", "run real controllers on a local cluster: all, `NAME`, NAME@VERSION or NAME=PATH of a program or its source; can be repeated")
	boolean(&o.RunPods, "run-pods", "as --real=all, and pods run their programs as processes, in a network with no way out; needs Linux")
	boolean(&o.Kind, "kind", "run on a new KinD cluster")
	text(&o.Kubeconfig, "kubeconfig", "use the cluster of this kubeconfig `file`")
	text(&o.Context, "context", "use the cluster of this kubeconfig context `name`")
	boolean(&o.AllowDisruptive, "allow-disruptive", "on an existing cluster, permit restarting components and changing nodes")
	set.IntVar(&o.Parallel, "parallel", o.Parallel, "run this `number` of scenarios in parallel on a cluster")
	set.IntVar(&o.Clusters, "clusters", o.Clusters, "run at most this `number` of local clusters in parallel; by default cores and memory decide")

	list(&o.Faults, "fault", "simulation: switch on the fault `COMPONENT/NAME`")
	boolean(&o.FaultMatrix, "faults", "run each scenario under each fault that it claims to catch")
	text(&o.Crash, "crash", "run each scenario again for each write of this `component`, with a crash just after that write")
	set.Var(parsed[crash.Point]{&o.CrashAt, crash.ParsePoint}, "crash-at", "with --crash: try only this `point`, as a finding prints it")
	text(&o.Explore, "explore", "invent histories for this `component`, and write those that break a promise as scenarios")
	set.DurationVar(&o.Budget, "budget", o.Budget, "the `time` after which a search begins nothing new")
	set.Uint64Var(&o.Seed, "seed", o.Seed, "the order in which fakes act, and the random choices of a search")

	boolean(&o.List, "list", "list the scenarios, and run nothing")
	boolean(&o.Lint, "lint", "check scenarios, components and profiles, and run nothing")
	boolean(&o.Sweep, "sweep", "remove what dead runs left on the cluster, and run nothing")
	boolean(&o.DryRun, "dry-run", "list what a sweep would remove, restore and keep, and change nothing")
	boolean(&o.Watch, "watch", "keep the control plane, and run a scenario again when one of its files is saved")

	boolean(&o.FailFast, "fail-fast", "begin no scenario after one has failed")
	boolean(&o.Update, "update", "rewrite golden files from this run")
	boolean(&o.Keep, "keep", "leave a failed scenario's objects on the cluster")
	boolean(&o.Pause, "pause", "hold a failed scenario as it is, and print its kubeconfig and namespace")
	text(&o.Artifacts, "artifacts", "the `folder` for reports and evidence")
	return set
}

// flagsOf returns the values of each flag that is needed to get some options from the defaults, by the flag's name.
func flagsOf(o run.Options) map[string][]string {
	flags, zero := map[string][]string{}, bindFlags(&run.Options{})
	if o.Artifacts == defaultArtifacts {
		o.Artifacts = ""
	}
	bindFlags(&o).VisitAll(func(f *pflag.Flag) {
		if f.DefValue != zero.Lookup(f.Name).DefValue {
			flags[f.Name] = valuesOf(f)
		}
	})
	return flags
}

// valuesOf returns each value of a flag that can be repeated, or the one value of another.
func valuesOf(f *pflag.Flag) []string {
	if repeated, ok := f.Value.(pflag.SliceValue); ok {
		return repeated.GetSlice()
	}
	return []string{f.Value.String()}
}

// labels is a flag that takes KEY=VALUE pairs with commas between them, as e2e-framework's does.
type labels map[string][]string

func (*labels) Type() string { return "labels" }

func (l *labels) String() string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(*l)) {
		for _, value := range (*l)[key] {
			pairs = append(pairs, key+"="+value)
		}
	}
	return strings.Join(pairs, ",")
}

func (l *labels) Set(text string) error {
	if *l == nil {
		*l = labels{}
	}
	for pair := range strings.SplitSeq(text, ",") {
		if strings.Count(pair, "=") != 1 {
			return errors.New("want KEY=VALUE")
		}
		key, value, _ := strings.Cut(pair, "=")
		key = strings.TrimSpace(key)
		(*l)[key] = append((*l)[key], strings.TrimSpace(value))
	}
	return nil
}

// parsed is a flag of a type that has its own syntax.
type parsed[T comparable] struct {
	value *T
	parse func(string) (T, error)
}

func (parsed[T]) Type() string { return "value" }

func (p parsed[T]) String() string {
	if *p.value == *new(T) {
		return ""
	}
	return fmt.Sprint(*p.value)
}

func (p parsed[T]) Set(text string) (err error) {
	*p.value, err = p.parse(text)
	return err
}

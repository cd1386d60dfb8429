package frontend

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/pflag"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/run"
	"github.com/seatrial-k8s/seatrial/internal/search/crash"
	"github.com/seatrial-k8s/seatrial/internal/search/stale"
)

const defaultArtifacts = "artifacts"

// bindFlags returns a flag for each option that a user can type. It does not change the options.
// Each front end exposes some of these flags. They are also used to turn options back into a command line.
func bindFlags(o *run.Options) *pflag.FlagSet {
	set := pflag.NewFlagSet("seatrial", pflag.ContinueOnError)
	text := func(value *string, name, usage string) { set.StringVar(value, name, *value, usage) }
	list := func(value *[]string, name, usage string) { set.StringArrayVar(value, name, *value, usage) }
	boolean := func(value *bool, name, usage string) { set.BoolVar(value, name, *value, usage) }

	list(&o.Scenarios, "scenarios", "run the scenarios under this `folder` instead of the built-in ones; can be repeated")
	list(&o.Profiles, "config", "read this profile `file`; can be repeated, and later files override earlier ones")
	list(&o.Sets, "set", "set one value of the profile, as `KEY=VALUE`; can be repeated")

	text(&o.Selection.Run, "run", "select the scenarios whose names match this `pattern`, which works like go test -run, as in kueue/quota")
	text(&o.Selection.Skip, "skip", "skip the scenarios whose names match this `pattern`")
	set.Var((*labels)(&o.Selection.Labels), "labels", "select the scenarios with these labels, given as `KEY=VALUE`")
	set.Var((*labels)(&o.Selection.SkipLabels), "skip-labels", "skip the scenarios with these labels, given as `KEY=VALUE`")
	set.Var(parsed[report.Shard]{&o.Shard, report.ParseShard}, "shard", "split the selected scenarios into N shards and run only shard I, given as `I/N`")

	boolean(&o.Simulate, "simulate", "run against fake controllers, on a virtual clock")
	list(&o.Real, "real", "run real controllers on a local cluster: all, `NAME`, NAME@VERSION, or NAME=PATH to a binary or its source; can be repeated")
	boolean(&o.RunPods, "run-pods", "like --real=all, but also run the pods' programs as processes, without external network access; needs Linux")
	set.Var(parsed[cluster.ClockChoice]{&o.Clock, cluster.ParseClockChoice}, "clock", "the local cluster's `clock`, virtual or wall; the default is virtual wherever that is possible")
	boolean(&o.Race, "race", "build the real controllers with the race detector")
	boolean(&o.Cover, "cover", "write a coverage profile of the controllers that are built from a folder or named with --real")
	boolean(&o.Kind, "kind", "run on a new KinD cluster")
	text(&o.Kubeconfig, "kubeconfig", "use the cluster of this kubeconfig `file`")
	text(&o.Context, "context", "use the cluster of this kubeconfig context `name`")
	boolean(&o.AllowDisruptive, "allow-disruptive", "allow scenarios to restart components and change nodes on an existing cluster")
	set.IntVar(&o.Parallel, "parallel", o.Parallel, "run this `number` of scenarios in parallel on a cluster")
	set.IntVar(&o.Clusters, "clusters", o.Clusters, "run at most this `number` of local clusters in parallel; the default depends on the cores and memory")

	list(&o.Faults, "fault", "inject the fault `COMPONENT/NAME` into a fake controller")
	boolean(&o.FaultMatrix, "faults", "check that each scenario fails under each fault in its catches list")
	text(&o.Crash, "crash", "rerun each scenario once for each API write of this `component` or NAME/DEPLOYMENT, and crash it just after that write")
	set.Var(parsed[crash.Point]{&o.CrashAt, crash.ParsePoint}, "crash-at", "with --crash, try only this crash `point`, copied from the output of a failure")
	text(&o.Stale, "stale", "rerun each scenario for each event that this `component` or NAME/DEPLOYMENT watches, and hold back the events of that kind")
	set.Var(parsed[stale.Point]{&o.StaleAt, stale.ParsePoint}, "stale-at", "with --stale, try only this `point`, copied from the output of a failure")
	text(&o.Points, "points", "with --crash or --stale, try only the points that match this `regexp`")
	text(&o.Explore, "explore", "test this `component` with random action sequences, and save failing ones as scenarios")
	set.DurationVar(&o.Budget, "budget", o.Budget, "start no new test of a search after this much `time`")
	set.Uint64Var(&o.Seed, "seed", o.Seed, "the random seed for the order in which fakes act, and for the choices of a search")

	boolean(&o.List, "list", "list the scenarios, and run nothing")
	boolean(&o.Lint, "lint", "check scenarios, components and profiles, and run nothing")
	boolean(&o.Sweep, "sweep", "delete the objects that killed runs left on the cluster, undo their changes, and run nothing")
	boolean(&o.DryRun, "dry-run", "list what a sweep would remove, restore and keep, and change nothing")
	boolean(&o.Watch, "watch", "keep the control plane running, and rerun a scenario when one of its files is saved")

	boolean(&o.FailFast, "fail-fast", "do not start new scenarios after the first failure")
	boolean(&o.Update, "update", "rewrite the golden files with the results of this run")
	boolean(&o.Keep, "keep", "leave a failed scenario's objects on the cluster")
	boolean(&o.Pause, "pause", "pause a failed scenario before its teardown, and print its kubeconfig and namespace")
	text(&o.Artifacts, "artifacts", "write reports and failure evidence to this `folder`")
	return set
}

// flagsOf returns the flags that produce the given options, as a map from flag name to values. It omits flags that have their default value.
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

// valuesOf returns all values of a repeatable flag, or the single value of any other flag.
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

// command returns the shell command that starts the front end with the given options.
func (in *Invocation) command(o run.Options) string {
	words := []string{shellescape.QuoteCommand(in.dialect.Begin(&o))}
	// Exempt the first words from redaction. They hold no secret, and must stay readable even if a Secret has the value "test".
	in.Options.Secrets.Exempt(words[0])
	flags := flagsOf(o)
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		for _, value := range flags[name] {
			switch {
			case in.Flags.Lookup(name).Value.Type() == "bool":
				words = append(words, "--"+name)
			case name == "set":
				words = append(words, in.quoteSet(value))
			default:
				words = append(words, shellescape.Quote("--"+name+"="+value))
			}
		}
	}
	return strings.Join(words, " ")
}

var notInVariable = regexp.MustCompile(`[^A-Z0-9]+`)

// quoteSet quotes one --set flag for a shell. If the value holds a secret, the result refers to an environment variable instead.
// The shell reports an error if the user has not set that variable.
func (in *Invocation) quoteSet(setting string) string {
	name, text, _ := strings.Cut(setting, "=")
	if len(secretsOfSetting(setting)) == 0 && in.Options.Secrets.Redact(text) == text {
		return shellescape.Quote("--set=" + setting)
	}
	return shellescape.Quote("--set="+name+"=") + `"${` + notInVariable.ReplaceAllString(strings.ToUpper(name), "_") + `:?}"`
}

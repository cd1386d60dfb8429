// Package run is one invocation: its flags, the scenarios that they select, and their way through the target.
package run

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/search/crash"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Flags are Seatrial's own, and those of go test and e2e-framework that it must know.
type Flags struct {
	Scenarios, Configs, Sets, Real, Faults list
	Artifacts, Kubeconfig, Context         string
	Seed                                   uint64
	Crash, Explore                         string
	Budget                                 time.Duration
	// crashAt is nil unless one crash is repeated.
	crashAt *crash.Point
	// shard is nil unless only a part of the selection runs.
	shard *report.Shard
	// Clusters is 0 unless the user limits the local clusters.
	Clusters int

	Kind, RunPods, AllowDisruptive, Update, Keep bool
	Pause, Watch                                 bool
	FaultMatrix, List, Lint, Sweep               bool

	// Nodes are real ones that the simulated nodes copy. The profile's are added to them.
	Nodes []profile.NodeGroup
	// OnlyReadsCluster is set where --kubeconfig names no target, and so goes with --real.
	OnlyReadsCluster bool
	// Repeat, which may be nil, words the command that runs the scenarios of a pattern again, with --real or --run-pods if that is not empty.
	Repeat func(pattern, realFlag string) []string
	// Root is where the user typed the command, and so where relative paths count from.
	Root string
	// Secrets are hidden in all that the invocation prints or writes.
	Secrets *redact.Secrets
	set     *flag.FlagSet
	// lock is nil until the artifacts folder is in use.
	lock *flock.Flock
	// lastRound is the report so far, if -count repeats the run.
	lastRound *report.Report
}

const (
	defaultArtifacts = "artifacts"
	// goTestFlag is always passed by go test, and not to a compiled binary.
	goTestFlag = "test.paniconexit0"
)

// list is a flag that can be repeated.
type list []string

func (l *list) String() string { return strings.Join(*l, ",") }

func (l *list) Set(value string) error {
	if value == "" {
		return errors.New("it needs a value")
	}
	*l = append(*l, value)
	return nil
}

// valuesOf returns each value of a flag that can be repeated, or the one value of another.
func valuesOf(given *flag.Flag) []string {
	if repeated, ok := given.Value.(*list); ok {
		return *repeated
	}
	return []string{given.Value.String()}
}

// Register declares the flags. e2e-framework and controller-runtime declare --kubeconfig and --context.
func Register(set *flag.FlagSet, secrets *redact.Secrets) *Flags {
	f := &Flags{set: set, Secrets: secrets}
	set.Var(&f.Scenarios, "scenarios", "run the scenarios under this `folder` instead of the built-in ones; can be repeated")
	set.Var(&f.Configs, "config", "a profile `file`; of several, the later wins")
	set.Var(&f.Sets, "set", "set one value of the profile, as `KEY=VALUE`; can be repeated")
	set.Var(&f.Real, "real", "run real controllers on a local cluster: all, `NAME`, NAME@VERSION or NAME=PATH of a program or its source; can be repeated")
	set.Var(&f.Faults, "fault", "simulation: switch on the fault `COMPONENT/NAME`")
	set.Uint64Var(&f.Seed, "seed", 0, "the order in which fakes take their turns, and the choices of --crash and --explore")
	set.StringVar(&f.Artifacts, "artifacts", defaultArtifacts, "the `folder` for reports and evidence")
	set.BoolVar(&f.Kind, "kind", false, "run on a new KinD cluster")
	set.BoolVar(&f.RunPods, "run-pods", false, "as --real=all, and pods run their programs as processes, in a network with no way out; needs Linux")
	set.BoolVar(&f.AllowDisruptive, "allow-disruptive", false, "on an existing cluster, permit restarting components and changing nodes")
	set.BoolVar(&f.Update, "update", false, "rewrite golden files from this run")
	set.BoolVar(&f.Keep, "keep", false, "leave a failed scenario's objects on the cluster")
	set.BoolVar(&f.Pause, "pause", false, "hold a failed scenario as it is, and print its kubeconfig and namespace")
	set.BoolVar(&f.Watch, "watch", false, "keep the control plane, and run a scenario again when one of its files is saved")
	set.IntVar(&f.Clusters, "clusters", 0, "run at most this `number` of local clusters side by side; by default cores and memory decide")
	set.String("shard", "", "run only part `I/N` of the selection")
	set.BoolVar(&f.FaultMatrix, "faults", false, "run each scenario under each fault that it claims to catch")
	set.BoolVar(&f.List, "list", false, "list the scenarios, and run nothing")
	set.BoolVar(&f.Lint, "lint", false, "check scenarios, components and profiles, and run nothing")
	set.BoolVar(&f.Sweep, "sweep", false, "remove what dead runs left on the cluster, and run nothing")
	set.StringVar(&f.Crash, "crash", "", "run each scenario again for each write of this `component`, with a crash just after that write")
	set.String("crash-at", "", "with --crash: try only this `point`, as a finding prints it")
	set.StringVar(&f.Explore, "explore", "", "invent histories for this `component`, and write those that break a promise as scenarios")
	set.DurationVar(&f.Budget, "budget", 0, "the `time` after which --crash or --explore begins nothing new")
	return f
}

// parseFrameworkFlags adds e2e-framework's flags to the command line, and parses it.
func parseFrameworkFlags() (config *envconf.Config, err error) {
	// The framework panics over a bad pattern, or flags that do not go together.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return envconf.NewFromFlags()
}

func (f *Flags) other(name string) string {
	if found := f.set.Lookup(name); found != nil {
		return found.Value.String()
	}
	return ""
}

func (f *Flags) given(name string) (given bool) {
	f.set.Visit(func(found *flag.Flag) { given = given || found.Name == name })
	return given
}

// AnyGiven reports whether the command has a flag that is not go test's own.
func (f *Flags) AnyGiven() (given bool) {
	f.set.Visit(func(found *flag.Flag) { given = given || !strings.HasPrefix(found.Name, "test.") })
	return given
}

// UnderGoTest tells go test from a compiled binary.
func (f *Flags) UnderGoTest() bool { return f.given(goTestFlag) }

func (f *Flags) findRoot(underGoTest bool) error {
	dir, err := os.Getwd()
	if underGoTest {
		dir = moduleRoot(dir)
	}
	f.Root = dir
	return err
}

// Finish reads the flags of others after parsing, and refuses those that contradict each other.
func (f *Flags) Finish() error {
	f.Kubeconfig, f.Context = f.other("kubeconfig"), f.other("context")
	if err := f.findRoot(f.UnderGoTest()); err != nil {
		return err
	}
	if f.set.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; a flag's value is written as --name=value", f.set.Arg(0))
	}
	if err := f.checkNames(); err != nil {
		return err
	}
	for _, name := range []string{"assess", "skip-assessment", "namespace"} {
		if f.given(name) {
			return fmt.Errorf("--%s is not supported: a scenario runs whole, in a namespace of its own; select with -run, and look with --list", name)
		}
	}
	if err := f.checkTarget(); err != nil {
		return err
	}
	if err := f.checkSearch(); err != nil {
		return err
	}
	if err := f.checkPace(); err != nil {
		return err
	}
	return f.readCrashPoint()
}

// checkPace checks the flags that split, repeat or hold a run.
func (f *Flags) checkPace() (err error) {
	for _, pair := range [][2]string{
		{"watch", "update"}, {"watch", "shard"}, {"watch", "faults"}, {"watch", "crash"}, {"watch", "explore"},
		{"shard", "update"}, {"shard", "faults"}, {"shard", "explore"}, {"pause", "faults"}, {"pause", "explore"},
	} {
		if f.given(pair[0]) && f.given(pair[1]) {
			return fmt.Errorf("--%s does not go with --%s", pair[0], pair[1])
		}
	}
	if f.given("clusters") && f.Clusters < 1 {
		return errors.New("--clusters must be 1 or more")
	}
	if f.given("shard") {
		f.shard, err = parseShard(f.other("shard"))
	}
	return err
}

// parallelism is how many scenarios share a cluster.
func (f *Flags) parallelism(opened cluster.Cluster) int {
	if limit, err := strconv.Atoi(f.other("test.parallel")); err == nil && limit > 0 && f.given("test.parallel") {
		return limit
	}
	return opened.Parallelism()
}

// checkSearch checks --crash and --explore.
func (f *Flags) checkSearch() error {
	searches := slices.DeleteFunc([]string{"crash", "explore"}, func(name string) bool { return !f.given(name) })
	switch {
	case f.given("crash-at") && f.Crash == "":
		return errors.New("--crash-at needs --crash=COMPONENT")
	case len(searches) == 0 && f.given("budget"):
		return errors.New("--budget needs --crash or --explore")
	case len(searches) == 0:
		return nil
	case f.given("budget") && f.Budget <= 0:
		return errors.New("--budget must be above zero")
	case f.Kind || f.onCluster():
		return fmt.Errorf("--%s runs only in simulation and on the local cluster", searches[0])
	}
	others := []string{"update", "faults", "sweep"}
	if f.Explore != "" {
		others = append(others, "crash", "scenarios", "list", "lint", "labels", "skip-labels")
	}
	if i := slices.IndexFunc(others, f.given); i >= 0 {
		return fmt.Errorf("--%s does not go with --%s", searches[len(searches)-1], others[i])
	}
	return nil
}

func (f *Flags) readCrashPoint() error {
	if !f.given("crash-at") {
		return nil
	}
	point, err := crash.ParsePoint(f.other("crash-at"))
	if err != nil {
		return fmt.Errorf("--crash-at: %w", err)
	}
	f.crashAt = &point
	return nil
}

func (f *Flags) onCluster() bool { return f.Kubeconfig != "" || f.Context != "" }

func (f *Flags) checkTarget() error {
	simulationOnly := slices.DeleteFunc([]string{"real", "run-pods", "fault", "faults", "seed"}, func(name string) bool { return !f.given(name) })
	var targets []string
	if f.other("test.short") == "true" {
		targets = append(targets, "-short")
	} else if len(simulationOnly) > 0 {
		targets = append(targets, "--"+simulationOnly[0])
	}
	if f.Kind {
		targets = append(targets, "--kind")
	}
	if f.Kubeconfig != "" {
		targets = append(targets, "--kubeconfig")
	} else if f.Context != "" {
		targets = append(targets, "--context")
	}
	switch {
	case len(targets) > 1 && !f.OnlyReadsCluster:
		return fmt.Errorf("%s and %s mean different targets; choose one", targets[0], targets[1])
	case f.Sweep && !f.Kind && !f.onCluster():
		return errors.New("--sweep needs --kubeconfig, --context or --kind; a simulation leaves nothing behind")
	case f.given("dry-run") && !f.Sweep:
		return errors.New("--dry-run is not supported without --sweep; to see which scenarios would run, use --list")
	case f.Update && (len(f.Faults) > 0 || f.FaultMatrix):
		return errors.New("--update under a fault would write that fault into the golden files")
	case f.RunPods && (f.FaultMatrix || len(f.Faults) > 0 || f.Explore != "" || f.other("test.short") == "true"):
		return errors.New("--run-pods uses no fake, so it does not go with -short, --fault, --faults or --explore")
	case f.FaultMatrix && len(f.Faults)+len(f.Real) > 0:
		return errors.New("--faults switches on each fault by itself, on fakes; leave out --fault and --real")
	}
	return nil
}

// Path makes a path from a flag absolute.
func (f *Flags) Path(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		// A shell leaves the tilde alone after "=".
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(f.Root, path)
}

// moduleRoot undoes go test's move into the package's folder.
func moduleRoot(start string) string {
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return start
}

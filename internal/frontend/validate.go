package frontend

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/run"
)

// Validate checks the options after parsing. The flags may include the front end's own.
func (in *Invocation) Validate(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Changed && err == nil {
			err = in.checkValue(f)
		}
	})
	if err = cmp.Or(err, in.checkCombination()); err == nil {
		in.Artifacts = run.NewArtifacts(in.Options)
	}
	return err
}

// CheckName rejects a path or name that is empty, which usually comes from an unset variable, or that looks like the contents of a file.
// The argument what describes the value in the error. The error never includes the value itself.
func (in *Invocation) CheckName(what, value string) error {
	if strings.TrimSpace(value) == "" {
		return fmt.Errorf("%s is empty", what)
	}
	if _, err := os.Lstat(in.Options.Path(value)); err != nil && redact.LooksLikeContents(value) {
		return fmt.Errorf("%s takes a path or a name, and was given what looks like the contents of a file; save them to a file, and name that", what)
	}
	return nil
}

// checkValue checks a flag that the user has typed. Every string flag takes a path or a name, except --run, --skip, --set and --require.
func (in *Invocation) checkValue(f *pflag.Flag) (err error) {
	switch o := in.Options; {
	case f.Name == "clusters" && o.Clusters < 1, f.Name == "parallel" && o.Parallel < 0:
		return fmt.Errorf("--%s must be 1 or more", f.Name)
	case f.Name == "budget" && o.Budget <= 0:
		return errors.New("--budget must be above zero")
	case strings.HasPrefix(f.Value.Type(), "string") && !slices.Contains([]string{"run", "skip", "set", "require"}, f.Name):
		for _, value := range valuesOf(f) {
			err = cmp.Or(err, in.CheckName("--"+f.Name, value))
		}
	}
	return err
}

// conflicts lists the flags that cannot be combined.
var conflicts = []struct {
	flag   string
	others []string
}{
	{"watch", []string{"update", "shard", "faults", "crash", "stale", "explore"}},
	{"shard", []string{"update", "faults", "explore"}},
	{"pause", []string{"faults", "explore"}},
	{"run-pods", []string{"simulate", "fault", "faults", "explore"}},
	{"crash", []string{"update", "faults", "sweep"}},
	{"stale", []string{"update", "faults", "sweep", "crash"}},
	{"points", []string{"crash-at", "stale-at"}},
	{"explore", []string{"update", "faults", "sweep", "crash", "stale", "scenarios", "list", "lint", "labels", "skip-labels"}},
}

// checkCombination refuses flags that contradict each other, and a flag that would have no effect without another.
func (in *Invocation) checkCombination() error {
	o, flags := in.Options, flagsOf(in.Options)
	// first returns the first of the named flags that is set, as the front end spells it, or "".
	first := func(names ...string) string {
		switch i := slices.IndexFunc(names, func(name string) bool { return flags[name] != nil }); {
		case i < 0:
			return ""
		case names[i] == "simulate":
			return in.dialect.SimulateFlag
		default:
			return "--" + names[i]
		}
	}
	targets := []string{first("simulate", "real", "run-pods", "fault", "faults", "seed"), first("kind"), first("kubeconfig", "context")}
	targets = slices.DeleteFunc(targets, func(flag string) bool { return flag == "" })
	search, onCluster := first("crash", "stale", "explore"), o.Kind || o.NamesCluster()
	simulates := !onCluster && first("real", "run-pods") == "" && (!in.dialect.PrefersLocalCluster || first("simulate", "fault", "faults") != "")
	switch {
	case len(targets) > 1 && !in.OnlyReadsCluster:
		return fmt.Errorf("%s and %s mean different targets; choose one", targets[0], targets[1])
	case o.Sweep && !onCluster:
		return errors.New("a sweep needs --kubeconfig, --context or --kind; a simulation leaves nothing behind")
	case o.DryRun && !o.Sweep:
		return errors.New("--dry-run is only for a sweep; to see which scenarios would run, " + o.ListAdvice())
	case o.Update && first("fault", "faults") != "":
		return errors.New("--update under a fault would write that fault into the golden files")
	case o.FaultMatrix && first("fault", "real") != "":
		return errors.New("--faults switches on each fault by itself, on fakes; leave out --fault and --real")
	case o.Crash == "" && first("crash-at") != "":
		return errors.New("--crash-at needs --crash=COMPONENT")
	case o.Stale == "" && first("stale-at") != "":
		return errors.New("--stale-at needs --stale=COMPONENT")
	case o.Points != "" && first("crash", "stale") == "":
		return errors.New("--points needs --crash=COMPONENT or --stale=COMPONENT")
	case o.Stale != "" && (simulates || onCluster):
		return errors.New("--stale runs only with real controllers on the local cluster, because a fake has no cache that could be stale")
	case search == "" && o.Budget > 0:
		return errors.New("--budget needs a search, such as --crash=COMPONENT")
	case o.Clock == cluster.VirtualClock && !in.OnlyReadsCluster && (onCluster || o.RunPods):
		return fmt.Errorf("--clock=virtual does not go with %s, whose pods run on the wall clock", first("run-pods", "kind", "kubeconfig", "context"))
	case o.Clock == cluster.WallClock && simulates:
		return errors.New("the simulation has no wall clock; use real controllers, or leave out --clock")
	case first("race", "cover") != "" && (simulates || onCluster):
		return fmt.Errorf("%s builds real controllers, so it needs the local cluster", first("race", "cover"))
	case search != "" && onCluster:
		return fmt.Errorf("%s runs only in simulation and on the local cluster", search)
	}
	for _, each := range conflicts {
		if flag, other := first(each.flag), first(each.others...); flag != "" && other != "" {
			return fmt.Errorf("%s does not go with %s", flag, other)
		}
	}
	return nil
}

package cli

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	frameworkflags "sigs.k8s.io/e2e-framework/pkg/flags"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/run"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// suiteNames has the flags that go test spells otherwise.
var suiteNames = map[string]string{"run": "test.run", "skip": "test.skip", "parallel": "test.parallel", "simulate": "test.short"}

// invocation is a command's way to the suite. The suite declares the flags, and each command offers some of them.
type invocation struct {
	flags *run.Flags
	set   *flag.FlagSet
	// labels, skipLabels and failFast are e2e-framework's.
	labels, skipLabels frameworkflags.LabelsMap
	failFast           bool
}

func newInvocation(command *cobra.Command, secrets *redact.Secrets, offered ...string) *invocation {
	in := &invocation{set: flag.NewFlagSet("seatrial", flag.ContinueOnError), labels: frameworkflags.LabelsMap{}, skipLabels: frameworkflags.LabelsMap{}}
	in.flags = run.Register(in.set, secrets)
	in.set.String("kubeconfig", "", "use the cluster of this kubeconfig `file`")
	in.set.String("context", "", "use the cluster of this kubeconfig context `name`")
	in.set.Bool("dry-run", false, "list what would be removed, restored and kept, and change nothing")
	in.set.String("test.run", "", "select scenarios by a `pattern` for each level of their names, as in kueue/quota")
	in.set.String("test.skip", "", "leave out scenarios by a `pattern`")
	in.set.Int("test.parallel", 0, "run this `number` of scenarios at once on a cluster")
	in.set.Bool("test.short", false, "run on fakes, in virtual time")
	in.set.Var(&in.labels, "labels", "select scenarios by labels, as `KEY=VALUE`")
	in.set.Var(&in.skipLabels, "skip-labels", "leave out scenarios by labels, as `KEY=VALUE`")
	in.set.BoolVar(&in.failFast, "fail-fast", false, "begin no scenario after one has failed")

	command.Flags().SortFlags = false
	for _, name := range offered {
		declared := in.set.Lookup(cmp.Or(suiteNames[name], name))
		own := pflag.PFlagFromGoFlag(declared)
		own.Name, own.Value = name, &forwarded{Value: own.Value, set: in.set, name: declared.Name}
		if own.DefValue == "0s" {
			own.DefValue = ""
		}
		command.Flags().AddFlag(own)
	}
	_ = command.MarkFlagFilename("config", "yaml", "yml")
	_ = command.MarkFlagDirname("artifacts")
	_ = command.RegisterFlagCompletionFunc("real", completeComponents)
	_ = command.RegisterFlagCompletionFunc("crash", completeComponents)
	return in
}

// forwarded sets a flag of the suite, and remembers each value for the command that repeats a run.
type forwarded struct {
	pflag.Value
	set    *flag.FlagSet
	name   string
	values []string
}

func (f *forwarded) Set(value string) error {
	f.values = append(f.values, value)
	return f.set.Set(f.name, value)
}

// add sets a flag that the command implies. Such a value is always valid.
func (in *invocation) add(name, value string) { _ = in.set.Set(name, value) }

func (in *invocation) isSet(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return in.set.Lookup(name).Value.String() != in.set.Lookup(name).DefValue })
}

// preferLocalCluster makes all components real, unless the user has chosen another target. Users' own files deserve the real controllers.
func (in *invocation) preferLocalCluster() {
	if !in.isSet("test.short", "kind", "kubeconfig", "context", "run-pods", "fault", "faults") {
		in.add("real", component.All)
	}
}

// useFolders names the scenarios. A folder's profile.yaml lies under the files that --config names.
func (in *invocation) useFolders(dirs []string) error {
	for _, dir := range slices.Backward(dirs) {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return fmt.Errorf("%s is no folder; to select built-in scenarios, use --run", dir)
		}
		in.flags.Scenarios = slices.Insert(in.flags.Scenarios, 0, dir)
		if file := profileFor(dir); file != "" && !slices.Contains(in.flags.Configs, file) {
			progress.Say("using the profile %s", file)
			in.flags.Configs = slices.Insert(in.flags.Configs, 0, file)
		}
	}
	return nil
}

// profileFor returns the profile.yaml in a folder, or that of the check which wrote the folder, or "".
func profileFor(dir string) string {
	has := func(dir, name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	for depth := range check.Depth + 1 {
		above := filepath.Join(dir, strings.Repeat("../", depth))
		if has(above, check.ProfileName) && (depth == 0 || has(above, check.ConfigurationName)) {
			return filepath.Join(above, check.ProfileName)
		}
	}
	return ""
}

// orCurrentFolder returns the given folders, or else the current one if it has scenarios. None means the built-in scenarios.
func orCurrentFolder(dirs []string) []string {
	own, _ := filepath.Glob("scenario.yaml")
	below, _ := filepath.Glob("*/scenario.yaml")
	if len(dirs) == 0 && len(own)+len(below) > 0 {
		return []string{"."}
	}
	return dirs
}

func (in *invocation) finish() (*envconf.Config, error) {
	if in.isSet("test.short") && in.isSet("real") {
		return nil, errors.New("--simulate and --real mean different targets; choose one")
	}
	if err := in.flags.Finish(); err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), "-short", "--simulate"))
	}
	if parallel, _ := strconv.Atoi(in.set.Lookup("test.parallel").Value.String()); parallel < 0 {
		return nil, errors.New("--parallel must be 1 or more")
	}
	config := envconf.New().WithLabels(in.labels).WithSkipLabels(in.skipLabels)
	if in.failFast {
		config = config.WithFailFast()
	}
	return config, nil
}

// repeatWith has failures print the command that runs one scenario again.
func (in *invocation) repeatWith(command *cobra.Command, dirs []string) {
	in.flags.Repeat = func(pattern, realFlag string) []string {
		words := slices.Concat([]string{os.Args[0], command.Name()}, dirs, []string{"--run", pattern})
		dropped := []string{"run", "skip", "labels", "skip-labels", "faults", "budget", "shard", "watch"}
		if realFlag != "" {
			dropped = append(dropped, "simulate", "fault", "seed")
		}
		command.Flags().Visit(func(given *pflag.Flag) {
			if own, isForwarded := given.Value.(*forwarded); !isForwarded {
				words = append(words, "--"+given.Name+"="+given.Value.String())
			} else if !slices.Contains(dropped, given.Name) {
				for _, value := range own.values {
					if value == given.NoOptDefVal {
						words = append(words, "--"+given.Name)
					} else {
						words = append(words, "--"+given.Name+"="+value)
					}
				}
			}
		})
		if realFlag != "" {
			words = append(words, realFlag)
		}
		return words
	}
}

func completeComponents(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	set, _ := catalog.BuiltIn()
	for _, c := range set.Components {
		names = append(names, c.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func completeFolders(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/run/checkrun"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

var selectionFlags = []string{"run", "skip", "labels", "skip-labels", "shard"}

// addSharedFlags adds the named shared flags to a command. The help lists them in the given order.
func (a *app) addSharedFlags(command *cobra.Command, names ...string) {
	command.Flags().SortFlags = false
	for _, name := range names {
		// Add a copy, because a command may change the flag's usage text.
		command.Flags().AddFlag(new(*a.Flags.Lookup(name)))
	}
	_ = command.MarkFlagFilename("config", "yaml", "yml")
	_ = command.MarkFlagDirname("artifacts")
	_ = command.RegisterFlagCompletionFunc("real", completeComponents)
	_ = command.RegisterFlagCompletionFunc("crash", completeComponents)
	_ = command.RegisterFlagCompletionFunc("stale", completeComponents)
}

func (a *app) addNodesFlag(command *cobra.Command) {
	command.Flags().StringVar(&a.nodesFile, "nodes", "", "simulate the nodes in this `file`, which holds the output of kubectl get nodes -o yaml")
	_ = command.MarkFlagFilename("nodes", "yaml", "yml", "json")
}

// useNodes reads the --nodes file, so that the simulated nodes copy the nodes in it.
func (a *app) useNodes() (err error) {
	if a.nodesFile != "" && (a.Options.Kind || a.Options.NamesCluster()) {
		return errors.New("--nodes describes simulated nodes, and the cluster of --kind or --kubeconfig has its own")
	}
	a.Options.Nodes, err = checkrun.ReadNodes(a.nodesFile)
	return err
}

// preferLocalCluster makes all components real, unless the user has chosen another target.
func (a *app) preferLocalCluster() {
	o := &a.Options
	hasTarget := o.Simulate || o.Kind || o.NamesCluster() || o.RunPods || o.FaultMatrix || len(o.Faults) > 0
	if !hasTarget && !slices.Contains(o.Real, component.All) {
		o.Real = append(o.Real, component.All)
	}
}

// useFolders selects the scenarios in the given folders, and their profiles. If none is given, it uses the current folder,
// provided that it or a direct subfolder has a scenario. Otherwise the built-in scenarios run.
func (a *app) useFolders(dirs []string) error {
	own, _ := filepath.Glob("scenario.yaml")
	below, _ := filepath.Glob("*/scenario.yaml")
	if len(dirs) == 0 && len(own)+len(below) > 0 {
		dirs = []string{"."}
	}
	for _, dir := range slices.Backward(dirs) {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return fmt.Errorf("%s is no folder; to select built-in scenarios, use --run", dir)
		}
		if file := profileFor(dir); file != "" {
			a.Options.AddBaseProfile(file)
		}
	}
	a.Options.Scenarios = dirs
	return nil
}

// profileFor returns the path of a folder's profile.yaml, or "". For a folder that seatrial check wrote, the profile may be in a parent folder.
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

func completeComponents(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	set, _ := catalog.BuiltIn()
	return lists.Map(set.Components, func(c *component.Component) string { return c.Name }), cobra.ShellCompDirectiveNoFileComp
}

func completeFolders(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

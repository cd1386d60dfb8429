package run

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Inputs are what a program brings, as against what its user types.
type Inputs struct {
	// Own are a downstream suite's scenarios and components.
	Own []scenario.Root
	// Profile lies under the files that --config names.
	Profile    string
	CRDs       fs.FS
	Validators map[string]hook.Validator
	// Test is the name of the test under which scenarios run.
	Test string
}

// Plan is everything that can be worked out, and checked, without a cluster.
type Plan struct {
	cluster.Config
	flags     *Flags
	framework *envconf.Config
	test      string
	// real names the components that --real names, and allReal is set by --real=all.
	real    []string
	allReal bool
	// componentRoots are the roots that hold a component, and so need no scenario.
	componentRoots []string
	all            []*scenario.Scenario
	builtIn        []*scenario.Scenario
	runs           []scenario.Run
	// whole is set when no scenario was left out.
	whole bool
	// shard is nil unless the runs are one part of the selection.
	shard *report.Shard
	// unresolved are the components before the profile was applied to them.
	unresolved component.Set
	// ownNodes is set if a profile has described the nodes.
	ownNodes bool
	// newParams are those that only --set has given.
	newParams []string
	// kept, which may be nil, holds clusters from one execution to the next.
	kept *fleet
	// numbers counts the runs of all executions, to make their ids unique.
	numbers atomic.Int64
}

// Prepare is Configure and Select, and takes the artifacts folder. The report there says "failed" until the run has finished.
func Prepare(flags *Flags, inputs Inputs, config *envconf.Config) (*Plan, error) {
	plan, err := Configure(flags, inputs)
	if err == nil {
		err = plan.Select(inputs, config)
	}
	if err != nil {
		return nil, errors.Join(err, flags.ReportFailure(err))
	}
	if err := plan.takeArtifacts(); err != nil {
		return nil, err
	}
	return plan, nil
}

// takeArtifacts locks the folder, and marks the report there as unfinished. The fault matrix writes a report only if it fails.
func (p *Plan) takeArtifacts() error {
	if p.flags.FaultMatrix {
		return p.flags.LockArtifacts()
	}
	return p.flags.ReportFailure(errors.New("the run has not finished"))
}

// Length is the number of selected runs.
func (p *Plan) Length() int { return len(p.runs) }

// Configure reads the components, the profiles and the flags that name components.
func Configure(flags *Flags, inputs Inputs) (*Plan, error) {
	p := &Plan{flags: flags, test: inputs.Test, allReal: flags.RunPods}
	components, err := p.loadComponents(inputs)
	if err != nil {
		return nil, err
	}
	settings, err := p.loadProfile(components, inputs.Profile)
	if err != nil {
		return nil, err
	}
	p.unresolved = components
	if err := p.readReal(components, settings); err != nil {
		return nil, err
	}
	if p.Config, err = catalog.Resolve(components, settings); err != nil {
		return nil, err
	}
	p.hideProfileSecrets()
	p.Run, p.KeepLog = "r"+rand.String(5), flags.keepLog
	// This name sorts last, so a suite's own validator replaces a built-in one of the same name.
	p.Hooks["~suite"] = hook.Hook{Validators: inputs.Validators}
	if err := p.checkReal(); err != nil {
		return nil, err
	}
	if err := p.checkFaults(); err != nil {
		return nil, err
	}
	return p, p.loadCRDs(inputs)
}

func (p *Plan) loadProfile(components component.Set, own string) (settings profile.Profile, err error) {
	settings = components.DefaultProfile()
	defaultNodes := settings.Simulation.Nodes
	settings.Simulation.Nodes = nil
	if p.flags.Kind {
		// Each node pulls its images on first use, which takes minutes.
		settings.Timeouts.Step = profile.Duration(10 * time.Minute)
	}
	if p.flags.RunPods {
		if settings, err = settings.Overlay("the defaults of --run-pods", "", strings.NewReader(catalog.RunPodsProfile), components.CheckSettings); err != nil {
			return settings, err
		}
	}
	if own != "" {
		if settings, err = overlayFile(settings, own, own, components); err != nil {
			return settings, err
		}
	}
	for _, name := range p.flags.Configs {
		if settings, err = overlayFile(settings, name, p.flags.Path(name), components); err != nil {
			return settings, err
		}
	}
	for _, setting := range p.flags.Sets {
		if settings, err = p.overlaySetting(settings, setting, components); err != nil {
			return settings, err
		}
	}
	switch p.ownNodes = settings.Simulation.Nodes != nil; {
	case p.flags.Nodes != nil:
		settings.Simulation.Nodes = withPools(p.flags.Nodes, settings.Simulation.Nodes)
	case !p.ownNodes:
		settings.Simulation.Nodes = defaultNodes
	}
	return settings, nil
}

// withPools adds a profile's pools to real nodes. One with the host name of a real node is that node, as in the profile that a check has written.
func withPools(nodes, pools []profile.NodeGroup) []profile.NodeGroup {
	hosts := sets.New[string]()
	for _, node := range nodes {
		hosts.Insert(node.Labels[corev1.LabelHostname])
	}
	hosts.Delete("")
	return slices.Concat(nodes, slices.DeleteFunc(slices.Clone(pools), func(pool profile.NodeGroup) bool { return hosts.Has(pool.Labels[corev1.LabelHostname]) }))
}

func overlayFile(base profile.Profile, name, path string, components component.Set) (profile.Profile, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return base, err
	}
	file, err := os.Open(path)
	if err != nil {
		return base, fmt.Errorf("cannot read the profile: %w", err)
	}
	defer file.Close()
	return base.Overlay(name, dir, file, components.CheckSettings)
}

func (p *Plan) checkFaults() error {
	known := p.Faults()
	for _, name := range p.flags.Faults {
		owner, _, _ := strings.Cut(name, "/")
		switch {
		case known[name] == nil:
			var lines []string
			for _, other := range slices.Sorted(maps.Keys(known)) {
				lines = append(lines, fmt.Sprintf("  %s: %s", other, known[other].Description))
			}
			return fmt.Errorf("unknown fault %q; the known ones are:\n%s", name, strings.Join(lines, "\n"))
		case p.allReal, slices.Contains(p.real, owner):
			return fmt.Errorf("--fault=%s is a fault of the fake, which --real replaces", name)
		}
	}
	return nil
}

func (p *Plan) loadCRDs(inputs Inputs) error {
	if inputs.CRDs == nil {
		return nil
	}
	return fs.WalkDir(inputs.CRDs, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name)) {
			return err
		}
		data, err := fs.ReadFile(inputs.CRDs, name)
		if err != nil {
			return fmt.Errorf("the suite's CRDs: %w", err)
		}
		objects, err := install.Parse(data)
		if err != nil {
			return fmt.Errorf("the suite's CRDs: %s: %w", name, err)
		}
		p.CRDs = append(p.CRDs, objects...)
		return nil
	})
}

func (p *Plan) target(failed func() bool) cluster.Target {
	switch {
	case p.flags.Kind:
		return cluster.Kind{Config: p.Config, Engine: cluster.Docker{}, LargestRoom: engine.LargestRoom(p.runs, p.Profile), Keep: func() bool { return p.flags.Keep && failed() }}
	case p.flags.onCluster():
		return p.Existing()
	case len(p.flags.Real) > 0 || p.flags.RunPods:
		return p.Local()
	}
	return cluster.Simulation{Config: p.Config, Seed: p.flags.Seed}
}

// Local is the local cluster that the flags describe.
func (p *Plan) Local() cluster.Local {
	return cluster.Local{
		Simulation: cluster.Simulation{Config: p.Config, Seed: p.flags.Seed}, Real: p.real, All: p.allReal, Faults: p.flags.Faults, Crashed: p.flags.Crash,
		RunPods: p.flags.RunPods, WantsEnvironment: p.wantsEnvironment,
	}
}

// Existing is the cluster that the flags name.
func (p *Plan) Existing() cluster.Existing {
	return cluster.Existing{
		Config: p.Config, Kubeconfig: p.flags.Path(p.flags.Kubeconfig), Context: p.flags.Context, AllowDisruptive: p.flags.AllowDisruptive,
		Secrets: p.flags.Secrets,
	}
}

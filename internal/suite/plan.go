package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Inputs are what a program brings, as against what its user types.
type Inputs struct {
	Components component.Set
	BuiltIn    scenario.Root
	// Own are a downstream suite's scenarios.
	Own []scenario.Root
	// Profile lies under the files that --config names.
	Profile string
	CRDs    fs.FS
	// Test is the name of the test under which scenarios run.
	Test string
}

// Plan is everything that can be worked out, and checked, without a cluster.
type Plan struct {
	cluster.Setting
	flags   *Flags
	config  *envconf.Config
	test    string
	real    []string
	faults  []*sim.Fault
	all     []*scenario.Scenario
	builtIn []*scenario.Scenario
	runs    []scenario.Run
	// whole is set when no scenario was left out.
	whole bool
}

// Configure reads the profiles and the flags that name components.
func Configure(flags *Flags, inputs Inputs) (*Plan, error) {
	p := &Plan{flags: flags, test: inputs.Test}
	p.Run = "r" + rand.String(5)
	for _, part := range []func(Inputs) error{p.loadProfile, p.readReal, p.resolve, p.readFaults, p.loadCRDs} {
		if err := part(inputs); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Real names the components that run as processes.
func (p *Plan) Real() []string { return p.real }

func (p *Plan) loadProfile(inputs Inputs) (err error) {
	if p.Profile = inputs.Components.DefaultProfile(); inputs.Profile != "" {
		p.Profile, err = overlayFile(p.Profile, inputs.Profile, inputs.Profile)
	}
	for _, name := range p.flags.Configs {
		if err == nil {
			p.Profile, err = overlayFile(p.Profile, name, p.flags.Path(name))
		}
	}
	return err
}

func overlayFile(base profile.Profile, name, path string) (profile.Profile, error) {
	dir, dirErr := filepath.Abs(filepath.Dir(path))
	file, err := os.Open(path)
	if err = errors.Join(err, dirErr); err != nil {
		return base, fmt.Errorf("cannot read the profile: %w", err)
	}
	defer file.Close()
	return base.Overlay(name, dir, file)
}

func (p *Plan) readReal(inputs Inputs) error {
	for _, value := range p.flags.Real {
		release, path, hasPath := strings.Cut(value, "=")
		name, version, hasVersion := strings.Cut(release, "@")
		c, err := inputs.Components.Find(name)
		switch {
		case err != nil:
			return fmt.Errorf("--real: %w", err)
		case c.Process == nil:
			return fmt.Errorf("--real: %s cannot run as a process", name)
		case hasPath && path == "", hasVersion && version == "", slices.Contains(p.real, name):
			return fmt.Errorf("--real=%s: want NAME, NAME@VERSION or NAME=PATH, once for each component", value)
		}
		settings := p.Profile.Components[name]
		if hasVersion {
			settings.Version, settings.Binary = version, ""
		}
		if hasPath {
			settings.Binary = p.flags.Path(path)
		}
		p.Profile.Components[name], p.real = settings, append(p.real, name)
	}
	return nil
}

func (p *Plan) resolve(inputs Inputs) (err error) {
	p.Components, err = inputs.Components.Resolve(p.Profile)
	return err
}

func (p *Plan) readFaults(Inputs) error {
	known := p.Components.Faults()
	for _, name := range p.flags.Faults {
		owner, _, _ := strings.Cut(name, "/")
		switch {
		case known[name] == nil:
			var lines []string
			for _, other := range slices.Sorted(maps.Keys(known)) {
				lines = append(lines, fmt.Sprintf("  %s: %s", other, known[other].Description))
			}
			return fmt.Errorf("unknown fault %q; the known ones are:\n%s", name, strings.Join(lines, "\n"))
		case slices.Contains(p.real, owner):
			return fmt.Errorf("--fault=%s is a fault of the fake, which --real replaces", name)
		}
		p.faults = append(p.faults, known[name])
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
		objects, parseErr := install.Parse(data)
		if err = errors.Join(err, parseErr); err != nil {
			return fmt.Errorf("the suite's CRDs: %s: %w", name, err)
		}
		p.CRDs = append(p.CRDs, objects...)
		return nil
	})
}

func (p *Plan) target(failed func() bool) cluster.Target {
	switch {
	case p.flags.Kind:
		return cluster.Kind{Setting: p.Setting, Engine: cluster.Docker{}, Keep: func() bool { return p.flags.Keep && failed() }}
	case p.flags.onCluster():
		return p.Cluster()
	}
	return cluster.Simulation{Setting: p.Setting, Seed: p.flags.Seed, Real: p.real, Faults: p.faults}
}

// Cluster is the existing cluster that the flags name.
func (p *Plan) Cluster() cluster.Cluster {
	return cluster.Cluster{Setting: p.Setting, Kubeconfig: p.flags.Path(p.flags.Kubeconfig), Context: p.flags.Context, AllowDisruptive: p.flags.AllowDisruptive}
}

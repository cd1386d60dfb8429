package run

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
)

// Setup holds the components and the profile of a run, and creates the targets for them. It does not depend on any scenario.
type Setup struct {
	cluster.Config
	Options Options
	// HasOwnNodes is set if a profile or Sets describe the nodes.
	HasOwnNodes bool

	real     realComponents
	coverage *coverageFile
	// unresolved are the components before the profile was applied to them.
	unresolved component.Set
	// componentRoots are the folders that hold a component. Such a folder needs no scenario.
	componentRoots []string
	// newParams are the parameters that are in Sets and in no profile.
	newParams []string
	// started counts the scenarios that have started, which makes their ids unique.
	started atomic.Int64
}

// Configure loads the components and the profile, and checks the options that name components.
func Configure(o Options) (*Setup, error) {
	components, roots, err := loadComponents(o)
	if err != nil {
		return nil, err
	}
	s := &Setup{Options: o, unresolved: components, componentRoots: roots}
	return s, s.resolve()
}

// resolve applies the profile and the options to the components.
func (s *Setup) resolve() error {
	o := s.Options
	settings, err := loadProfile(o, s.unresolved)
	if err != nil {
		return err
	}
	s.HasOwnNodes, s.newParams = settings.hasOwnNodes, settings.newParams
	if s.real, err = readReal(o, s.unresolved, settings.Profile); err != nil {
		return err
	}
	s.unresolved = s.unresolved.WithBuild(func(name string) component.Build {
		return component.Build{Race: o.Race, CoverSource: o.Cover, CoverModule: o.Cover && slices.Contains(s.real.names, name)}
	})
	if s.Config, err = catalog.Resolve(s.unresolved, settings.Profile); err != nil {
		return err
	}
	hideProfileSecrets(o.Secrets, s.Profile)
	s.Run, s.KeepLog, s.DryRun = "r"+rand.String(5), NewArtifacts(o).keepLog, o.DryRun
	s.coverage = &coverageFile{path: filepath.Join(o.Path(o.Artifacts), "coverage-"+s.Run+".out")}
	s.KeepCoverage = s.coverage.add
	s.SweepCommand = sweepCommand(o, s.Profile)
	// The key "~suite" sorts last, so a suite's own validator replaces a built-in one of the same name.
	s.Hooks["~suite"] = hook.Hook{Validators: o.Validators}
	s.CRDs, err = loadCRDs(o.CRDs)
	return errors.Join(s.real.check(s.Config), checkFaults(o.Faults, s.Config, s.real), err)
}

func checkFaults(faults []string, config cluster.Config, real realComponents) error {
	known := config.Faults()
	for _, name := range faults {
		owner, _, _ := strings.Cut(name, "/")
		switch {
		case known[name] == nil:
			lines := lists.Map(slices.Sorted(maps.Keys(known)), func(other string) string { return "  " + other + ": " + known[other].Description })
			return fmt.Errorf("unknown fault %q; the known ones are:\n%s", name, strings.Join(lines, "\n"))
		case real.has(owner):
			return fmt.Errorf("--fault=%s is a fault of the fake, which --real replaces", name)
		}
	}
	return nil
}

func loadCRDs(files fs.FS) ([]*kube.Object, error) {
	if files == nil {
		return nil, nil
	}
	crds, err := manifests.ParseFolder("", files, true)
	if err != nil {
		return nil, fmt.Errorf("the suite's CRDs: %w", err)
	}
	return crds, nil
}

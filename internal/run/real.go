package run

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// realComponents are the components that run as processes on the local cluster.
type realComponents struct {
	// names are those that the user has named. With all, each other one that has a program is real too.
	names []string
	all   bool
}

func (r realComponents) has(name string) bool { return r.all || slices.Contains(r.names, name) }

// readReal parses Options.Real, and writes the versions and paths that it gives into the profile.
func readReal(o Options, components component.Set, settings profile.Profile) (realComponents, error) {
	r := realComponents{all: o.RunPods}
	for _, value := range o.Real {
		if value == component.All {
			r.all = true
			continue
		}
		release, location, hasPath := strings.Cut(value, "=")
		name, version, hasVersion := strings.Cut(release, "@")
		if _, err := components.Find(name); err != nil {
			return r, fmt.Errorf("--real: %w", err)
		}
		if hasPath && location == "" || hasVersion && version == "" || slices.Contains(r.names, name) {
			return r, fmt.Errorf("--real=%s: want all, NAME, NAME@VERSION or NAME=PATH, once for each component", value)
		}
		own := settings.Components[name]
		if hasVersion {
			own.Version, own.Binary, own.Source = version, "", ""
		}
		if hasPath {
			own.Binary, own.Source = o.Path(location), ""
			if info, err := os.Stat(own.Binary); err == nil && info.IsDir() {
				own.Binary, own.Source = "", own.Binary
			}
		}
		settings.Components[name] = own
		r.names = append(r.names, name)
	}
	return r, nil
}

// check refuses a named component that has no program.
func (r realComponents) check(config cluster.Config) error {
	for _, c := range config.Components.Named(r.names...) {
		switch {
		case len(c.Controllers) == 0 && config.Fakes[c.Name] != nil:
			return fmt.Errorf("--real: %s cannot run as a process", c.Name)
		case len(c.Controllers) > 0 && !c.CanRun(c.Profile.Release):
			return fmt.Errorf("--real: Seatrial cannot build %s; give its program, as in --real=%[1]s=PATH", c.Name)
		}
	}
	return nil
}

// checkAreUsed refuses a real component or a fault that the run would not use, because a pass would seem to have tested it.
func checkAreUsed(s *Setup, used []string, reason string) (err error) {
	check := func(flag string, values []string) {
		for _, value := range values {
			if name, _, _ := strings.Cut(value, "/"); !slices.Contains(used, name) && len(s.Components.Named(name)) > 0 {
				err = errors.Join(err, fmt.Errorf("%s names %s, which %s", flag, name, reason))
			}
		}
	}
	check("--real", s.real.names)
	check("--fault", s.Options.Faults)
	return err
}

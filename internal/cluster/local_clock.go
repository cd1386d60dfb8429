package cluster

import (
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// ClockChoice says which clock a local cluster runs on. If it is empty, the clock is virtual wherever that is possible.
type ClockChoice string

// The clocks that a user can ask for.
const (
	VirtualClock ClockChoice = "virtual"
	WallClock    ClockChoice = "wall"
)

// ParseClockChoice parses the name of a clock.
func ParseClockChoice(text string) (ClockChoice, error) {
	if choice := ClockChoice(text); choice == VirtualClock || choice == WallClock {
		return choice, nil
	}
	return "", errors.New("want virtual or wall")
}

// chooseClock reports whether a cluster of the components runs on a virtual clock. The programs are Kubernetes' own.
// All programs share one clock, so a single one that cannot join a virtual clock keeps the whole cluster on the wall's.
func (l Local) chooseClock(programs []string, components []*component.Component) (virtual bool, _ error) {
	if l.Clock == WallClock || l.RunPods {
		return false, nil
	}
	err := clock.Check()
	for _, program := range programs {
		if err == nil {
			err = clock.CheckProgram(program)
		}
	}
	for _, c := range components {
		if err == nil && l.isReal(c) {
			err = checkGivenPrograms(c)
		}
	}
	if err != nil && l.Clock == VirtualClock {
		return false, fmt.Errorf("the cluster cannot have a virtual clock: %w", err)
	} else if err != nil {
		progress.Say("the cluster runs on the wall clock, and not on a virtual one: %v", err)
	}
	return err == nil, nil
}

// checkGivenPrograms returns an error if a program that the user has built, for any release, cannot join a virtual clock. Seatrial builds all others with Go.
func checkGivenPrograms(c *component.Component) error {
	for _, release := range append(slices.Collect(maps.Values(c.Profile.Releases)), c.Profile.Release) {
		for index := range c.Executables() {
			if c.RunsOwnCommand(index) {
				return fmt.Errorf("the Job %s of %s runs its container's command, and not a Go program; "+
					"for a virtual clock, take it out of jobs, and put what it creates into extraManifests", c.Jobs[index-len(c.Controllers)].Name, c.Name)
			}
			// A program that is missing is reported when it is needed.
			if path, err := exec.LookPath(c.Program(index, release).Binary); err == nil {
				if err := clock.CheckProgram(path); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// kubernetesPrograms returns the paths of the control plane's programs. controllers is empty if fakes stand in for those.
func kubernetesPrograms(servers, controllers string) []string {
	programs := []string{filepath.Join(servers, etcd), filepath.Join(servers, apiServer)}
	if controllers != "" {
		programs = append(programs, filepath.Join(controllers, controllerManager), filepath.Join(controllers, kubeScheduler))
	}
	return programs
}

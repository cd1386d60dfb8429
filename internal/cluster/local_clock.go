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
	for _, program := range slices.Concat(programs, l.givenPrograms(components)) {
		if err == nil {
			err = clock.CheckProgram(program)
		}
	}
	if err != nil && l.Clock == VirtualClock {
		return false, fmt.Errorf("the cluster cannot have a virtual clock: %w", err)
	} else if err != nil {
		progress.Say("the cluster runs on the wall clock, and not on a virtual one: %v", err)
	}
	return err == nil, nil
}

// givenPrograms returns the programs that the user has built, for any release of the real components. Seatrial builds all others with Go.
func (l Local) givenPrograms(components []*component.Component) (paths []string) {
	for _, c := range components {
		if !l.isReal(c) {
			continue
		}
		for _, release := range append(slices.Collect(maps.Values(c.Profile.Releases)), c.Profile.Release) {
			for index := range c.Executables() {
				// A program that is missing is reported when it is needed.
				if path, err := exec.LookPath(c.Program(index, release).Binary); err == nil {
					paths = append(paths, path)
				}
			}
		}
	}
	return paths
}

// kubernetesPrograms returns the paths of the control plane's programs. controllers is empty if fakes stand in for those.
func kubernetesPrograms(servers, controllers string) []string {
	programs := []string{filepath.Join(servers, etcd), filepath.Join(servers, apiServer)}
	if controllers != "" {
		programs = append(programs, filepath.Join(controllers, controllerManager), filepath.Join(controllers, kubeScheduler))
	}
	return programs
}

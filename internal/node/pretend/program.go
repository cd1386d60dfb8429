package pretend

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Annotations that describe the behaviour of a pod's main containers, if their commands do not show it.
const (
	RunsFor    = "seatrial.test/runs-for"
	ExitCode   = "seatrial.test/exit-code"
	ReadyAfter = "seatrial.test/ready-after"
	StopsAfter = "seatrial.test/stops-after"
)

// forever is a duration that never elapses.
const forever = 100 * 365 * 24 * time.Hour

// Program is the behaviour of a command.
type Program struct {
	Ends     bool
	After    time.Duration
	ExitCode int32
}

// annotations holds the parsed annotations of a pod. Each is nil if the pod lacks it.
type annotations struct {
	runsFor, readyAfter, stopsAfter *time.Duration
	exitCode                        *int32
}

func parseAnnotations(given map[string]string) (parsed annotations, err error) {
	if parsed.runsFor, err = parseTime(given, RunsFor, false); err != nil {
		return annotations{}, err
	}
	if parsed.readyAfter, err = parseTime(given, ReadyAfter, true); err != nil {
		return annotations{}, err
	}
	if parsed.stopsAfter, err = parseTime(given, StopsAfter, true); err != nil {
		return annotations{}, err
	}
	if text, ok := given[ExitCode]; ok {
		code, err := strconv.ParseUint(text, 10, 8)
		if err != nil {
			return annotations{}, fmt.Errorf("%s is %q; want a number from 0 to 255", ExitCode, text)
		}
		parsed.exitCode = new(int32(code))
	}
	return parsed, nil
}

func parseTime(given map[string]string, key string, allowsNever bool) (*time.Duration, error) {
	text, ok := given[key]
	if !ok {
		return nil, nil
	}
	if length, err := time.ParseDuration(text); err == nil && length >= 0 {
		return &length, nil
	}
	switch {
	case !allowsNever:
		return nil, fmt.Errorf("%s is %q; want a time such as 30s", key, text)
	case text != "never":
		return nil, fmt.Errorf("%s is %q; want a time such as 30s, or never", key, text)
	}
	return new(forever), nil
}

// ProgramOf returns the behaviour of a main container. The annotations take precedence over its command.
func ProgramOf(given map[string]string, container *corev1.Container) (Program, error) {
	parsed, err := parseAnnotations(given)
	if err != nil {
		return Program{}, err
	}
	program := parsed.apply(analyzeContainer(container))
	if parsed.exitCode != nil && !program.Ends {
		return Program{}, fmt.Errorf("%s has no effect, because the container never ends; add %s", ExitCode, RunsFor)
	}
	return program, nil
}

func (a annotations) apply(command analysis) Program {
	program := command.asService()
	if a.runsFor != nil {
		program = Program{Ends: true, After: *a.runsFor, ExitCode: command.asTask().ExitCode}
	}
	if a.exitCode != nil && program.Ends {
		program.ExitCode = *a.exitCode
	}
	return program
}

// analyzeContainer predicts what a container does. Without a command, it treats args as the command, as for an image with no entry point, like busybox.
func analyzeContainer(container *corev1.Container) analysis {
	if args := container.Args; len(container.Command) == 0 && len(args) > 0 {
		switch {
		case len(args) == 1 && strings.Contains(args[0], " "):
			// No program has such a name, so the image's entry point may be a shell.
			return analyze([]string{"sh", "-c", args[0]})
		case strings.Contains(args[0], " "), slices.Contains(quickCommands, args[0]):
			// A word such as test is more likely an argument for the image's entry point.
			return analyze(nil)
		}
	}
	return analyze(slices.Concat(container.Command, container.Args))
}

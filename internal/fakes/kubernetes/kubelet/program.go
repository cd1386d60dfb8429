package kubelet

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Annotations that say how a pod ends where no container runs.
const (
	RunsFor  = "seatrial.test/runs-for"
	ExitCode = "seatrial.test/exit-code"
)

// Program is what a pod's containers do.
type Program struct {
	Ends     bool
	After    time.Duration
	ExitCode int32
}

var sleep = regexp.MustCompile(`^(?:exec )?(?:\S*/)?sleep (\d+(?:\.\d+)?)([smh]?)$`)

// ProgramOf reads the annotations, or else the commands.
func ProgramOf(annotations map[string]string, containers []corev1.Container) (Program, error) {
	program := sleeps(containers)
	if text, ok := annotations[RunsFor]; ok {
		after, err := time.ParseDuration(text)
		if err != nil || after < 0 {
			return program, fmt.Errorf("%s is %q; want a time such as 30s", RunsFor, text)
		}
		program = Program{Ends: true, After: after}
	}
	if text, ok := annotations[ExitCode]; ok {
		code, err := strconv.ParseUint(text, 10, 8)
		if err != nil || !program.Ends {
			return program, fmt.Errorf("%s is %q; want a number from 0 to 255, beside %s", ExitCode, text, RunsFor)
		}
		program.ExitCode = int32(code)
	}
	return program, nil
}

// sleeps gives a program that ends only if every container just sleeps.
func sleeps(containers []corev1.Container) Program {
	program := Program{Ends: true}
	for _, container := range containers {
		words := slices.Concat(container.Command, container.Args)
		if len(words) == 3 && strings.HasSuffix(path.Base(words[0]), "sh") && words[1] == "-c" {
			words = strings.Fields(words[2])
		}
		parts := sleep.FindStringSubmatch(strings.Join(words, " "))
		if parts == nil {
			return Program{}
		}
		if parts[2] == "" {
			parts[2] = "s"
		}
		after, err := time.ParseDuration(parts[1] + parts[2])
		if err != nil {
			return Program{}
		}
		program.After = max(program.After, after)
	}
	return program
}

func (p Program) restartsUnder(policy corev1.RestartPolicy) bool {
	return policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure && p.ExitCode != 0
}

// CrashDelay is the wait before a container's next start: none at first, then doubling from 10 s.
func CrashDelay(restarts int32) time.Duration {
	if restarts == 0 {
		return 0
	}
	return min(10*time.Second<<min(restarts-1, 5), 5*time.Minute)
}

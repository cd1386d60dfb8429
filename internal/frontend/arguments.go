package frontend

import (
	"errors"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/run"
)

// argument is a flag with its value, or a positional argument.
type argument struct {
	// flag is the flag's name without dashes. It is empty for a positional argument.
	flag, value string
}

// splitArguments splits a command line without the flag definitions, because the line may be invalid. The word after any flag is taken as its value.
func splitArguments(args []string) (arguments []argument) {
	for i := 0; i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") {
			arguments = append(arguments, argument{value: args[i]})
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		if !hasValue && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			i++
			value = args[i]
		}
		arguments = append(arguments, argument{flag: name, value: value})
	}
	return arguments
}

// HasFlag reports whether a command line has any of the named flags. The command line need not be valid.
func HasFlag(args []string, names ...string) bool {
	return slices.ContainsFunc(splitArguments(args), func(a argument) bool { return slices.Contains(names, a.flag) })
}

// Fail records an error in a failed report, so that nobody mistakes an earlier run's report for this one's. It returns the error.
func (in *Invocation) Fail(cause error) error {
	artifacts := in.Artifacts
	if artifacts == nil {
		artifacts = in.guessArtifacts()
	}
	if artifacts == nil {
		return cause
	}
	return errors.Join(cause, artifacts.WriteFailure(cause))
}

// guessArtifacts finds the artifacts folder of an invalid command line. It returns nil if no report should be written.
func (in *Invocation) guessArtifacts() *run.Artifacts {
	if HasFlag(in.args, "h", "help", "list", "lint", "sweep") {
		return nil
	}
	o := in.Options
	o.Artifacts = defaultArtifacts
	var others []string
	for _, each := range splitArguments(in.args) {
		if each.flag == "artifacts" {
			o.Artifacts = each.value
		} else if each.value != "" {
			others = append(others, each.value)
		}
	}
	if isName := in.CheckName("--artifacts", o.Artifacts) == nil; !isName {
		// The value is invalid, so create no folder. But if the default folder has a report, replace it, so that it does not still show a pass.
		if o.Artifacts = defaultArtifacts; !report.IsIn(o.Path(o.Artifacts)) {
			return nil
		}
	}
	artifacts := run.NewArtifacts(o)
	if slices.Contains(others, "merge") {
		// The folder may be an input of the merge, and an input is never changed.
		present, _ := report.Read(o.Path(o.Artifacts))
		if present.Shard != nil || slices.ContainsFunc(others, func(path string) bool { return artifacts.Contains(o.Path(path)) }) {
			return nil
		}
	}
	return artifacts
}

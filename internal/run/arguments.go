package run

import (
	"fmt"
	"os"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/redact"
)

// argument is a flag with its value, or a word that follows no flag.
type argument struct {
	// flag has no dashes. It is empty for a word that follows no flag.
	flag, value string
}

// splitArguments reads a command line that may be wrong, and so knows no flags. It takes the word after any flag for that flag's value.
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

// CheckName refuses a path or a name that is empty, as an unset variable gives it, or that is the contents of a file.
// The error begins with what, and never holds the value.
func (f *Flags) CheckName(what, value string) error {
	if strings.TrimSpace(value) == "" {
		return fmt.Errorf("%s is empty", what)
	}
	if _, err := os.Lstat(f.Path(value)); err != nil && redact.LooksLikeContents(value) {
		return fmt.Errorf("%s takes a path or a name, and was given what looks like the contents of a file; save them to a file, and name that", what)
	}
	return nil
}

// checkNames applies CheckName to each flag that takes a path or a name.
func (f *Flags) checkNames() error {
	for _, name := range []string{"kubeconfig", "context", "artifacts", "crash", "explore", "scenarios", "config", "real", "fault"} {
		if !f.given(name) {
			continue
		}
		for _, value := range valuesOf(f.set.Lookup(name)) {
			if err := f.CheckName("--"+name, value); err != nil {
				return err
			}
		}
	}
	return nil
}

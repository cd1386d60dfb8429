package pretend

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func (p Program) String() string {
	if !p.Ends {
		return "keeps running"
	}
	return fmt.Sprintf("%d after %s", p.ExitCode, p.After)
}

func TestScripts(t *testing.T) {
	// An empty task means that an init container behaves like a main container.
	for script, tc := range map[string]struct{ service, task string }{
		"exit 1":                                  {service: "1 after 0s"},
		"/bin/false":                              {service: "1 after 0s"},
		"! true":                                  {service: "1 after 0s"},
		"sleep 5; exit 3":                         {service: "3 after 5s"},
		"echo 'exit 1; no' && sleep 1m 30s":       {service: "0 after 1m30s"},
		"# exit 1\nexec sleep .5\nexit 2":         {service: "0 after 500ms"},
		"false; sleep 2":                          {service: "0 after 2s"},
		"set -euo pipefail\nfalse\nsleep 2":       {service: "1 after 0s"},
		"set -e; false || sleep 2":                {service: "0 after 2s"},
		"(exit 4); sleep 1":                       {service: "0 after 1s"},
		`mkdir /x; echo "no $HOME" >&2; exit 257`: {service: "1 after 0s"},
		"bash -ec 'false; true' || exit 9":        {service: "9 after 0s"},
		"for i in a b c; do sleep 1; done; false": {service: "1 after 3s"},
		`if [ -z "$A" ]; then exit 1; fi`:         {service: "0 after 0s"},
		"python -c 'import sys; sys.exit(2)'":     {service: "2 after 0s"},
		"sleep infinity":                          {service: "keeps running"},
		"sleep 99999999999999999999":              {service: "keeps running"},
		"tail -f /dev/null":                       {service: "keeps running"},
		"while true; do sleep 1; done":            {service: "keeps running"},

		"sleep 1; serve":                             {"keeps running", "0 after 1s"},
		"sleep $TIME":                                {"keeps running", "0 after 0s"},
		"serve; exit 1":                              {"keeps running", "1 after 0s"},
		"check || exit 1":                            {"keeps running", "0 after 0s"},
		"if check; then exit 0; fi; exit 1":          {"keeps running", "0 after 0s"},
		"until nslookup db; do sleep 2; done":        {"keeps running", "0 after 0s"},
		"while :; do check && break; done":           {"keeps running", "0 after 0s"},
		"for i in $(seq 3); do exit 0; done; exit 1": {"keeps running", "0 after 0s"},
		"trap 'exit 0' EXIT; exit 1":                 {"keeps running", "0 after 0s"},
		"ready() { exit 0; }; ready; exit 1":         {"keeps running", "0 after 0s"},
		"[ -f /leader ] || sleep infinity":           {"keeps running", "0 after 0s"},
		"python -c 'import train; raise ValueError'": {"keeps running", "0 after 0s"},
		"if (": {"keeps running", "0 after 0s"},
	} {
		command := analyze([]string{"/bin/sh", "-c", script})
		assert.Equal(t, tc.service, command.asService().String(), script)
		if tc.task == "" {
			tc.task = tc.service
		}
		assert.Equal(t, tc.task, command.asTask().String(), script)
	}
}

func TestALongScriptIsNotFollowedToItsEnd(t *testing.T) {
	command := analyze([]string{"sh", "-c", strings.Repeat("check && sleep 1; ", 1000) + "exit 1"})
	assert.Zero(t, command.asTask().ExitCode)
}

func TestProgramOf(t *testing.T) {
	for name, tc := range map[string]struct {
		annotations   map[string]string
		command, args []string
		want          string
	}{
		"no command":                    {want: "keeps running"},
		"arguments alone":               {args: []string{"sleep", "2"}, want: "0 after 2s"},
		"arguments for the entry point": {args: []string{"test", "--all"}, want: "keeps running"},
		"a command line as the program": {command: []string{"exit 1"}, want: "127 after 0s"},
		"options of the shell":          {command: []string{"env", "A=b c", "bash", "-o", "errexit", "-lc", "--"}, args: []string{"false; true"}, want: "1 after 0s"},
		"annotations win":               {annotations: map[string]string{RunsFor: "3s", ExitCode: "7"}, command: []string{"sleep", "9"}, want: "7 after 3s"},
		"a time without a unit":         {annotations: map[string]string{RunsFor: "3"}, want: `seatrial.test/runs-for is "3"; want a time such as 30s`},
		"a word other than never":       {annotations: map[string]string{ReadyAfter: "no"}, want: `seatrial.test/ready-after is "no"; want a time such as 30s, or never`},
		"an exit code for a container that never ends": {
			annotations: map[string]string{ExitCode: "1"}, want: "seatrial.test/exit-code has no effect, because the container never ends; add seatrial.test/runs-for",
		},
	} {
		t.Run(name, func(t *testing.T) {
			program, err := ProgramOf(tc.annotations, &corev1.Container{Command: tc.command, Args: tc.args})
			if err != nil {
				assert.EqualError(t, err, tc.want)
			} else {
				assert.Equal(t, tc.want, program.String())
			}
		})
	}
}

func drawScript(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom([]string{"true", "false", "exit", "exit 0", "exit 3", "set -e", "echo a", "sleep 0"}).Draw(t, "command")
	}
	form := rapid.SampledFrom([]string{
		"%s; %s", "{ %s; } && { %s; }", "{ %s; } || { %s; }", "( %s ); %s", "if %s; then %s; fi", "%s; ! { %s; }",
	}).Draw(t, "form")
	return fmt.Sprintf(form, drawScript(t, rapid.IntRange(0, depth-1).Draw(t, "left")), drawScript(t, depth-1))
}

func TestScriptsEndAsInARealShell(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		script := drawScript(t, 3)
		command := exec.Command("sh", "-c", script)
		// Only the exit code matters.
		_ = command.Run()
		require.Equal(t, Program{Ends: true, ExitCode: int32(command.ProcessState.ExitCode())}, analyze(command.Args).asService(), script)
	})
}

package manual

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// notOnMacOS has patterns for what the make, bash and BSD tools of macOS reject or misread, and an example of each.
var notOnMacOS = map[string]struct{ pattern, example string }{
	"two modifiers before a variable": {`\b(export|override|private)\s+(export|override|private)\b`, "a: export override B := c"},
	"an assignment of make 4":         {`^[\w.]+\s*(!=|::=)`, "A != date"},
	"a directive of make 3.82":        {`^(\.ONESHELL|\.SHELLFLAGS|\.RECIPEPREFIX|undefine\b|define \w+\s*[:+?]?=)|: private `, ".ONESHELL:"},
	"a function of make 4":            {`\$\((file|let|intcmp|guile) `, "$(file <a)"},
	"a grouped target":                {`^[^\t].*&:`, "a b &: c"},
	"a builtin of bash 4":             {`\b(mapfile|readarray|coproc|(declare|local) -[Agn]|wait -n|globstar)\b`, "declare -A a"},
	"syntax of bash 4":                {`\$\{\w+(,|\^|@)|&>>|\|&|;;?&`, "${a,,}"},
	"an option of GNU's sed":          {`\bsed\b[^|]*( -i | -r |\\t)`, `sed 's/a/\t/'`},
	"Perl expressions in grep":        {`\bgrep( -\w+)* -\w*P`, "git grep -nP a"},
	"another option of a GNU tool":    {`\b(readlink -f|stat -c|date -d|xargs -d|head -n -)`, "stat -c %a a"},
	"a program of GNU coreutils":      {`(^|[\s(])(nproc|tac|timeout|sha256sum|md5sum)[\s)]`, "$(shell nproc)"},
}

func TestTheMakefileAndTheScriptsWorkOnMacOS(t *testing.T) {
	for name, rule := range notOnMacOS {
		pattern := regexp.MustCompile(rule.pattern)
		assert.Regexp(t, pattern, rule.example, name)
		for _, file := range []string{"Makefile", ".ci/run", ".ci/lint"} {
			for i, line := range strings.Split(read(t, filepath.Join(root, file)), "\n") {
				if !strings.HasPrefix(line, "#") {
					assert.NotRegexp(t, pattern, line, "%s:%d has %s", file, i+1, name)
				}
			}
		}
	}
}

type workflowJob struct {
	TimeoutMinutes int `json:"timeout-minutes"`
	Env            map[string]string
	Steps          []struct {
		Uses, Run string
		With      map[string]any
	}
}

func workflowJobs(t *testing.T) map[string]workflowJob {
	t.Helper()
	jobs := map[string]workflowJob{}
	for _, file := range glob(t, ".github/workflows/*.yaml") {
		var workflow struct{ Jobs map[string]workflowJob }
		require.NoError(t, yaml.Unmarshal([]byte(read(t, file)), &workflow))
		for name, job := range workflow.Jobs {
			jobs[filepath.Base(file)+": "+name] = job
		}
	}
	require.NotEmpty(t, jobs)
	return jobs
}

// With go-version-file, setup-go would install exactly the patch release in go.mod, and a controller that needs a later one could not be built.
func TestWorkflowsUseTheLatestPatchOfGo(t *testing.T) {
	minor := regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindStringSubmatch(read(t, filepath.Join(root, "go.mod")))[1]
	for name, job := range workflowJobs(t) {
		for _, step := range job.Steps {
			if strings.HasPrefix(step.Uses, "actions/setup-go@") {
				assert.Equal(t, minor+".x", step.With["go-version"], name)
			}
		}
	}
}

func TestGoTestTimesOutBeforeItsJob(t *testing.T) {
	const setupAndReport = 30 * time.Minute
	for name, job := range workflowJobs(t) {
		for _, step := range job.Steps {
			if strings.HasPrefix(step.Run, "make ") {
				timeout, err := time.ParseDuration(job.Env["TEST_TIMEOUT"])
				require.NoError(t, err, name)
				assert.LessOrEqual(t, timeout+setupAndReport, time.Duration(job.TimeoutMinutes)*time.Minute, name)
			}
		}
	}
}

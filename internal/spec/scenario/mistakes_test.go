package scenario

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
)

// wantError checks for a part of an error's text, or for no error if that is empty.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if want == "" {
		assert.NoError(t, err)
	} else {
		assert.ErrorContains(t, err, want)
	}
}

func TestOwnAnnotations(t *testing.T) {
	const (
		runsFor  = "annotations: {seatrial.test/runs-for: 1s}"
		podSpec  = "spec: {containers: [{name: c, image: i}]}"
		template = "template: {" + podSpec + "}"
		podHead  = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: p\n  "
		jobHead  = "apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: j\n"
		custom   = "apiVersion: example.com/v1\nkind: Thing\nmetadata:\n  name: t\n"
	)
	for name, tc := range map[string]struct{ manifest, want string }{
		"on a pod":            {podHead + runsFor, ""},
		"on a pod template":   {jobHead + "spec: {template: {metadata: {" + runsFor + "}, " + podSpec + "}}", ""},
		"on a RayJob":         {"apiVersion: ray.io/v1\nkind: RayJob\nmetadata: {name: r, " + runsFor + "}\nspec: {" + template + "}", ""},
		"on an unknown kind":  {custom + "  " + runsFor, ""},
		"of another domain":   {podHead + "annotations: {example.com/runs-for: 1s}", ""},
		"golden on a Job":     {jobHead + `  annotations: {seatrial.test/golden: "false"}`, ""},
		"a label of a user":   {podHead + "labels: {seatrial.test/open: x}", ""},
		"misspelt":            {podHead + `annotations: {seatrial.test/exitcode: "1"}`, `m.yaml:5: unknown annotation "seatrial.test/exitcode"; did you mean "seatrial.test/exit-code"?`},
		"misspelt domain":     {podHead + "annotations: {seatrail.test/runs-for: 1s}", `did you mean "seatrial.test/runs-for"?`},
		"another ending":      {podHead + "annotations: {seatrial.io/runs-for: 1s}", `unknown annotation "seatrial.io/runs-for"`},
		"as a label":          {podHead + "labels: {seatrial.test/runs-for: 1s}", "m.yaml:5: seatrial.test/runs-for is an annotation"},
		"on a Job":            {jobHead + "  " + runsFor, "m.yaml:5: seatrial.test/runs-for has no effect here"},
		"above a template":    {custom + "spec:\n  jobs:\n  - metadata: {" + runsFor + "}\n    spec: {" + template + "}", "m.yaml:7: seatrial.test/runs-for has no effect here"},
		"golden is no":        {podHead + `annotations: {seatrial.test/golden: "no"}`, `seatrial.test/golden is "no"; want "false" or "true"`},
		"times and never":     {podHead + "annotations: {seatrial.test/ready-after: never, seatrial.test/stops-after: 1m30s}", ""},
		"an expression":       {podHead + `annotations: {seatrial.test/stops-after: "${{ 1 + 1 }}s"}`, ""},
		"no unit":             {podHead + `annotations: {seatrial.test/runs-for: "3"}`, `m.yaml:5: seatrial.test/runs-for is "3"; want a time such as 30s`},
		"another word":        {podHead + "annotations: {seatrial.test/ready-after: later}", `is "later"; want a time such as 30s, or never`},
		"too large a code":    {podHead + `annotations: {seatrial.test/exit-code: "256"}`, "want a number from 0 to 255"},
		"not for a whole job": {"apiVersion: ray.io/v1\nkind: RayJob\nmetadata: {name: r, annotations: {seatrial.test/stops-after: 1s}}", "it belongs in the metadata of a pod or a pod template"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := loadManifest(tc.manifest)
			wantError(t, err, tc.want)
		})
	}
}

func TestAnAnnotationFromAnExpressionIsChecked(t *testing.T) {
	s, err := loadManifest("apiVersion: v1\nkind: Pod\nmetadata:\n  name: p\n  annotations: \"${{ {'seatrial.test/runsfor': '1s'} }}\"")
	require.NoError(t, err)
	_, err = s.Render(s.Steps[0].Objects[0], expr.Vars{})
	assert.ErrorContains(t, err, `m.yaml:1: unknown annotation "seatrial.test/runsfor"`)
}

func TestAStepThatNoCaseRuns(t *testing.T) {
	const (
		never = "this step would never run"
		top   = "description: d\ncases: [{name: a, mode: soft, size: '${{ size(nodes) }}'}, {name: b, mode: hard, size: 0}]\n" +
			"values: {hard: \"${{ case.mode == 'Hard' }}\"}\nsteps:\n" + check
		shared = "- {when: with.mode == 'Hard', expect: " + pod + "}\n"
	)
	when := func(condition string) string { return "  - when: " + condition + "\n    expect: " + pod + "\n" }
	for name, tc := range map[string]struct{ steps, want string }{
		"one case runs it":         {when("case.mode == 'hard'"), ""},
		"the cluster decides":      {when("cluster.runsContainers"), ""},
		"the profile decides":      {when("has(params.extra)"), ""},
		"a case asks the cluster":  {when("case.size > 1"), ""},
		"a misspelt value":         {when("case.mode == 'Hard'"), "s/scenario.yaml:6: " + never},
		"also asks the cluster":    {when("cluster.runsContainers && case.mode == 'Hard'"), never},
		"through values":           {when("values.hard"), never},
		"in the scenario's file":   {"  - {include: own.yaml, with: {mode: '${{ case.mode }}'}}\n", "s/own.yaml:1: " + never},
		"at one of two includes":   {"  - {include: own.yaml, with: {mode: soft}}\n  - {include: own.yaml, with: {mode: Hard}}\n", ""},
		"in a file that is shared": {"  - {include: ../shared.yaml, with: {mode: soft}}\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := loadFiles(map[string]string{"s/scenario.yaml": top + tc.steps, "s/own.yaml": shared, "shared.yaml": shared})
			wantError(t, err, tc.want)
		})
	}
}

func TestFilesWithAlmostTheRightName(t *testing.T) {
	const (
		scenario, golden = head + check, "objects: []\n"
		neverRuns        = ": this would never run; name it scenario.yaml"
		neverCompared    = ": this would never be compared"
	)
	for name, tc := range map[string]struct{ text, want string }{
		"t/senario.yaml":       {scenario, neverRuns},
		"t/scenarios.yaml":     {scenario, neverRuns},
		"t/scenario.yaml.txt":  {scenario, neverRuns},
		"t/scenario.yaml ":     {scenario, neverRuns},
		"t/quota-scenario.yml": {scenario, neverRuns},
		"t/scenario":           {scenario, neverRuns},
		"s/scenario2.yaml":     {scenario, neverRuns},
		"s/goldne.yaml":        {golden, neverCompared},
		"s/golden.json":        {`{"objects": []}`, neverCompared},
		"golden.yaml":          {golden, neverCompared + ", because its folder has no scenario.yaml"},
		"s/holder.yaml":        {clean, ""},
		"s/scenario.yaml~":     {scenario, ""},
		"s/scenario-old.yaml":  {scenario, ""},
		"t/scenario.yaml.off":  {scenario, ""},
		"t/scenario.json":      {`{"properties": {"steps": {}}}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := loadFiles(map[string]string{"s/scenario.yaml": scenario, name: tc.text})
			if tc.want != "" {
				tc.want = name + tc.want
			}
			wantError(t, err, tc.want)
		})
	}
}

func TestDeadLinks(t *testing.T) {
	for link, want := range map[string]string{
		"s/golden.yaml": "s/golden.yaml: this link leads nowhere", "more": "more: this link leads nowhere", "s/.#scenario.yaml": "",
	} {
		t.Run(link, func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, os.Mkdir(filepath.Join(dir, "s"), 0o755))
			require.NoError(t, os.WriteFile(filepath.Join(dir, "s", fileName), []byte(head+check), 0o644))
			require.NoError(t, os.Symlink("gone", filepath.Join(dir, link)))
			_, err := LoadAll(Root{Dir: dir}, vocabulary)
			wantError(t, err, want)
		})
	}
}

func TestCodeFences(t *testing.T) {
	const fence = "this line is a Markdown code fence"
	for name, tc := range map[string]struct{ manifest, want string }{
		"around the file":      {"```yaml\n" + clean + "```\n", "m.yaml:1: " + fence},
		"after a BOM and CRLF": {"\ufeff\r\n~~~\r\n" + clean + "~~~\r\n", "m.yaml:2: " + fence},
		"at the end":           {clean + "```\n", "m.yaml:10: " + fence},
		"inside a text":        {clean + "    ```\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := loadManifest(tc.manifest)
			wantError(t, err, tc.want)
		})
	}
}

func TestWhatWouldExpandToGigabytes(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	aliases := "list: [" + strings.Repeat("*a, ", 10_000) + "]\n"
	for name, tc := range map[string]struct{ steps, manifest, want string }{
		"aliases of a text": {"m.yaml", "text: &a " + long + "\n" + aliases, "the file is larger than the limit of 16 MiB"},
		"aliases of a key":  {"m.yaml", "map: &a\n  ? " + long + "\n  : 1\n" + aliases, "the file is larger than the limit of 16 MiB"},
		"uses of a file":    {"[" + strings.Repeat("m.yaml, ", 10_000) + "]", clean + "  long: " + long, "the scenario is larger than the limit of 32 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := loadFiles(map[string]string{"s/scenario.yaml": head + "  - apply: " + tc.steps + "\n" + check, "s/m.yaml": tc.manifest})
			wantError(t, err, tc.want)
		})
	}
}

package report

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func written(t *testing.T, r Report) map[string]string {
	t.Helper()
	dir, files := t.TempDir(), map[string]string{}
	require.NoError(t, r.Write(dir))
	for _, format := range []string{"json", "md", "html"} {
		data, err := os.ReadFile(filepath.Join(dir, "report."+format))
		require.NoError(t, err)
		files[format] = string(data)
	}
	return files
}

func TestEveryFormatSaysWhatTheRunCannotShow(t *testing.T) {
	for name, tc := range map[string]struct {
		cluster Cluster
		notice  string
	}{
		"simulated":     {Cluster{Simulated: true, Components: []Component{{Name: "kueue", Fake: true}}}, "This run was simulated"},
		"real process":  {Cluster{Simulated: true, Components: []Component{{Name: "kueue"}}}, "simulated in part"},
		"no containers": {Cluster{}, "runs no containers"},
	} {
		t.Run(name, func(t *testing.T) {
			for format, text := range written(t, Report{Clusters: []Cluster{tc.cluster}}) {
				assert.Contains(t, text, tc.notice, format)
			}
		})
	}
	assert.NotContains(t, written(t, Report{Clusters: []Cluster{{RunsContainers: true}}})["json"], "notices")
}

func TestTextStaysText(t *testing.T) {
	const text = "<script>alert(1)</script> | [link](x)\n```\n# heading"
	files := written(t, Report{Scenarios: []Scenario{{
		Name: text, Description: text, Status: Failed, Reason: text,
		Steps: []Step{{Name: text, Status: Skipped, Reason: text}}, Tracks: []Track{{Name: text, States: []State{{Name: text}}}},
	}}})
	assert.NotContains(t, files["html"], "<script>")
	assert.Contains(t, files["md"], "| \\<script\\>alert(1)\\</script\\> \\| \\[link\\](x) \\`\\`\\` \\# heading | failed |")
	assert.Contains(t, files["md"], "````text\n"+text+"\n````\n")
	var back Report
	require.NoError(t, json.Unmarshal([]byte(files["json"]), &back))
	assert.Equal(t, text, back.Scenarios[0].Reason)
}

func TestStatesLieUnderTheStepsInWhichTheyBegan(t *testing.T) {
	c := chartOf(Scenario{
		Steps:  []Step{{Status: Passed}, {Status: Passed, Verb: "restart"}},
		Tracks: []Track{{States: []State{{Name: "Suspended"}, {Name: "Running", Step: 1}, {Name: "Failed", Step: 1}}}},
	})
	assert.Equal(t, "restart", c.Steps[1].Class)
	var got [][3]any
	for _, b := range c.Rows[0].Bars {
		got = append(got, [3]any{b.Class, b.Left, b.Width})
	}
	assert.Equal(t, [][3]any{{"waiting", 0.0, 50.0}, {"good", 50.0, 25.0}, {"bad", 75.0, 25.0}}, got)
}

func TestEveryFormatShowsSettings(t *testing.T) {
	files := written(t, Report{
		Clusters: []Cluster{{Components: []Component{
			{Name: "kueue", Version: "v1", Settings: map[string]any{"config": map[string]any{"fairSharing": true}}},
			{Name: "mcad", Version: "v2", Fake: true, Settings: map[string]any{"backoff": 17}},
		}}},
		Scenarios: []Scenario{{Name: "s", Status: Passed, Steps: []Step{{Name: "restart mcad", Status: Passed, Settings: map[string]any{"preemption": false}}}}},
	})
	for format, text := range files {
		for _, setting := range []string{`fairSharing\S+ ?true`, `backoff\S+ ?17`, `preemption\S+ ?false`} {
			assert.Regexp(t, setting, text, format)
		}
	}
}

func TestEveryFormatNamesTheFakesBesideRealControllers(t *testing.T) {
	components := []Component{{Name: "kube-scheduler", Fake: true}, {Name: "kueue"}, {Name: "mcad", Fake: true}}
	for format, text := range written(t, Report{Clusters: []Cluster{{Simulated: true, Components: components}}}) {
		assert.Contains(t, text, "Fakes stood in for kube-scheduler, mcad.", format)
	}
	assert.NotContains(t, written(t, Report{Clusters: []Cluster{{Simulated: true, Components: components[1:2]}}})["json"], "Fakes stood in")
}

func TestVerdict(t *testing.T) {
	of := func(statuses ...Status) (r Report) {
		for _, status := range statuses {
			r.Scenarios = append(r.Scenarios, Scenario{Name: string(rune('a' + len(r.Scenarios))), Status: status})
		}
		return r
	}
	for name, tc := range map[string]struct {
		report Report
		want   Status
	}{
		"some passed":                {of(Passed, Skipped), Passed},
		"a known failure":            {of(Known), Passed},
		"one failed":                 {of(Passed, Failed), Failed},
		"nothing ran":                {of(), Failed},
		"all were skipped":           {of(Skipped), Failed},
		"two rounds passed":          {of(Passed).After(of(Passed)), Passed},
		"an earlier round failed":    {of(Passed, Passed).After(of(Passed, Failed)), Failed},
		"an earlier round had error": {of(Passed).After(Report{Errors: []string{"no cluster"}}), Failed},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Contains(t, written(t, tc.report)["json"], `"verdict": "`+string(tc.want)+`"`)
		})
	}
}

func TestEveryFormatHasTheWarnings(t *testing.T) {
	for format, text := range written(t, Report{Scenarios: []Scenario{{Status: Passed, Warnings: []string{"it proved little"}}}}) {
		assert.Contains(t, text, "it proved little", format)
	}
}

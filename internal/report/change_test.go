package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func rowOf(namespace, guaranteed string) QueueRow {
	return QueueRow{Namespace: namespace, LocalQueue: "q", ClusterQueue: "c", Flavor: "f", Runs: "yes", Guaranteed: guaranteed}
}

// commentOn returns a comment without its table of all queues.
func commentOn(now *Queues, change *Change) string {
	text, _, _ := strings.Cut(Report{Queues: now, Change: change}.Comment(), "<details>")
	return text
}

func TestCommentShowsOnlyWhatDiffers(t *testing.T) {
	job := func(name, verdict string) WorkloadVerdict {
		return WorkloadVerdict{Kind: "Job", Namespace: "a", Name: name, Verdict: verdict}
	}
	old := &Queues{Rows: []QueueRow{rowOf("same", "1"), rowOf("less", "4"), rowOf("gone", "1")}, Workloads: []WorkloadVerdict{job("same", "runs"), job("big", "runs")}}
	now := &Queues{Rows: []QueueRow{rowOf("same", "1"), rowOf("less", "2"), rowOf("a|b", "1")}, Workloads: []WorkloadVerdict{job("same", "runs"), job("big", "never")}}
	comment := commentOn(now, Compare(old, now))
	assert.NotContains(t, comment, "same")
	for _, want := range []string{"| less/q | c | f | yes | 4 → **2** |", `| a\|b/q (new) |`, "| ~~gone/q~~ (removed) |", "| Job a/big | runs → **never** |"} {
		assert.Contains(t, comment, want)
	}
}

func TestCommentSaysThatNothingChangesOnlyIfSo(t *testing.T) {
	measured, held := &Queues{Scheduler: "Kueue", Rows: []QueueRow{rowOf("a", "1")}}, &Queues{Rows: []QueueRow{rowOf("a", "held")}}
	refused := &Queues{Problems: []Finding{{At: "f:1", Text: "refused"}}}
	unjudged := &Queues{Rows: measured.Rows, Workloads: []WorkloadVerdict{{Kind: "RayJob", Verdict: "not measured"}}}
	weight := func(c *Change) { c.Fields = []FieldChange{{Object: "o", Field: "weight", New: "10", At: "f:1"}} }
	for name, tc := range map[string]struct {
		old, now *Queues
		edit     func(*Change)
		want     string
	}{
		"the same":        {measured, measured, func(*Change) {}, "Nothing changes"},
		"a field":         {measured, measured, weight, "| `o` | `weight` | not set | `10` | `f:1` |"},
		"a held queue":    {held, held, weight, "lack a measurement on both sides"},
		"a workload":      {unjudged, unjudged, weight, "Workloads that were not compared"},
		"another release": {measured, measured, func(c *Change) { c.OldRelease, c.NewRelease = "v1", "v2" }, "Kueue v1 (old) is compared with Kueue v2 (new)"},
		"a gap":           {measured, measured, func(c *Change) { c.Gaps = []string{"The nodes differ."} }, "The nodes differ."},
		"an old refusal":  {refused, measured, func(*Change) {}, "The old configuration could not be measured"},
		"two refusals":    {refused, refused, func(*Change) {}, "The new configuration could not be measured"},
		"a fixed problem": {&Queues{Rows: measured.Rows, Problems: refused.Problems}, measured, func(*Change) {}, "Problems that are gone"},
	} {
		t.Run(name, func(t *testing.T) {
			change := Compare(tc.old, tc.now)
			tc.edit(change)
			comment := commentOn(tc.now, change)
			assert.Contains(t, comment, tc.want)
			assert.Equal(t, name == "the same", strings.Contains(comment, "Nothing changes"))
		})
	}
}

func TestCommentKeepsValuesAsText(t *testing.T) {
	long := strings.Repeat("x", 500)
	comment := commentOn(&Queues{}, &Change{Fields: []FieldChange{
		{Object: "o", Field: "f", Old: "a|b\n# @team", New: "`<img>`"}, {Object: "o", Field: "g", Old: long + "before", New: long + "after"},
	}})
	assert.Contains(t, comment, "| `a\\|b\\n# @team` | `` `<img>` `` |")
	assert.Contains(t, comment, "xafter`")
}

func TestCommentFitsGitHubAndSaysWhatWasCut(t *testing.T) {
	old, now := &Queues{}, &Queues{Problems: []Finding{{At: "f:1", Text: "the one problem"}}}
	var fields []FieldChange
	for i := range 3000 {
		old.Rows, now.Rows = append(old.Rows, rowOf(fmt.Sprint(i), "1")), append(now.Rows, rowOf(fmt.Sprint(i), "2"))
		fields = append(fields, FieldChange{Object: fmt.Sprint(i), Field: "f", New: strings.Repeat("é", i)})
		now.Warnings = append(now.Warnings, Finding{Text: strings.Repeat("w", 100_000-i*33)})
	}
	change := Compare(old, now)
	change.Fields = fields
	comment := Report{Queues: now, Change: change}.Comment()
	assert.LessOrEqual(t, len(comment), maxComment)
	assert.Greater(t, len(comment), maxComment*9/10)
	assert.Equal(t, 4, strings.Count(comment, "of these 3000 are cut"))
	assert.Contains(t, comment, "the one problem")
	assert.Contains(t, comment, "</details>")
}

func TestRedactReachesAChangeAndKeepsIDs(t *testing.T) {
	verdict := WorkloadVerdict{Reason: "s3cret"}
	findings := []Finding{{ID: "id", Text: "s3cret"}}
	redacted := Report{
		Queues: &Queues{KeyHeadings: []string{"Queue"}, Rows: []QueueRow{{}}, Problems: findings, Accepted: []Accepted{{findings[0], "s3cret"}}, Workloads: []WorkloadVerdict{verdict}},
		Change: &Change{Gaps: []string{"s3cret"}, OldProblems: findings, Fields: []FieldChange{{Old: "s3cret", New: "s3cret"}}, Workloads: []WorkloadChange{{New: &verdict}}},
	}.Redact(strings.NewReplacer("s3cret", "hidden").Replace)
	files, err := redacted.render()
	assert.NoError(t, err)
	assert.NotContains(t, string(files[jsonFile]), "s3cret")
	assert.Contains(t, redacted.Comment(), "accepted because: hidden")
	assert.Equal(t, "id", redacted.Queues.Problems[0].ID)
}

package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestChangeListsOnlyWhatDiffers(t *testing.T) {
	row := func(namespace, guaranteed string) QueueRow {
		return QueueRow{Namespace: namespace, LocalQueue: "q", ClusterQueue: "c", Flavor: "f", Runs: "yes", Guaranteed: guaranteed, WithBorrowing: "9", TakesBack: "no"}
	}
	old := &Queues{Rows: []QueueRow{row("same", "1"), row("less", "4"), row("gone", "1")}}
	now := Report{Queues: &Queues{Rows: []QueueRow{row("same", "1"), row("less", "2"), row("a|b", "1")}}}
	change, _, _ := strings.Cut(now.Change(old), "<details>")
	assert.NotContains(t, change, "same")
	assert.Contains(t, change, "| less/q | c | f | yes | 4 → **2** | 9 | no |")
	assert.Contains(t, change, `| a\|b/q (new) |`)
	assert.Contains(t, change, "| ~~gone/q~~ (removed) |")
	assert.Contains(t, now.Change(now.Queues), "No team gets more or less")
}

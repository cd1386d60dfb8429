package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMerge(t *testing.T) {
	shard := func(index int, split string, status Status) Report {
		return Report{Shard: &Shard{Index: index, Count: 2, Split: split}, Scenarios: []Scenario{{Name: fmt.Sprint(index), Status: status}}}
	}
	first := shard(1, "x", Passed)
	for name, c := range map[string]struct {
		first, second Report
		verdict       Status
		problem       string
	}{
		"whole":             {first, shard(2, "x", Skipped), Passed, ""},
		"a failure":         {first, shard(2, "x", Failed), Failed, ""},
		"all skipped":       {shard(1, "x", Skipped), shard(2, "x", Skipped), Failed, ""},
		"one twice":         {first, first, Failed, "a and b are both shard 1"},
		"another selection": {first, shard(2, "y", Passed), Failed, "b comes from another selection"},
		"one unfinished":    {first, Report{Errors: []string{"the run has not finished"}}, Failed, "missing shards: 2/2"},
	} {
		merged := Merge(map[string]Report{"a": c.first, "b": c.second})
		assert.Equal(t, c.verdict, merged.Verdict(), name)
		assert.Contains(t, strings.Join(merged.Errors, "\n"), c.problem, name)
	}
}

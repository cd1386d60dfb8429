package report

import (
	"encoding/xml"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestJUnitFailsWheneverTheRunDoes(t *testing.T) {
	for name, r := range map[string]Report{
		"a failure":   {Scenarios: []Scenario{{Name: "a/b", Status: Failed, Reason: "<b> ]]> \x1b"}}},
		"an error":    {Scenarios: []Scenario{{Name: "a/b", Status: Passed}}, Errors: []string{"e"}},
		"all skipped": {Scenarios: []Scenario{{Name: "a/b", Status: Skipped}}},
		"a pass":      {Scenarios: []Scenario{{Name: "a/b", Status: Passed}, {Name: "a/c", Status: Known}}},
	} {
		data, err := r.junit()
		require.NoError(t, err)
		var read struct {
			Suite junitSuite `xml:"testsuite"`
		}
		require.NoError(t, xml.Unmarshal(data, &read))
		fails := slices.ContainsFunc(read.Suite.Cases, func(c junitCase) bool { return c.Failure != nil || c.Error != nil })
		assert.Equal(t, r.Verdict() == Failed, fails, name)
		assert.Equal(t, fails, read.Suite.Failures+read.Suite.Errors > 0, name)
	}
}

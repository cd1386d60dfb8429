package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAWorkloadsTextStaysText(t *testing.T) {
	queues := &Queues{Workloads: []WorkloadVerdict{{Kind: "Job", Namespace: "red", Name: "a|b", At: "jobs.yaml:2", Verdict: "never", Reason: "<b>one\n\x1b[2Jtwo\tthree"}}}
	var terminal strings.Builder
	queues.Print(&terminal)
	assert.Contains(t, terminal.String(), "Job red/a|b  jobs.yaml:2  never    <b>one [2Jtwo three\n")
	assert.Contains(t, queues.markdown(), `| Job red/a\|b | jobs.yaml\:2 | never | \<b\>one \[2Jtwo three |`)
}

package engine

import (
	"errors"
	"testing"
)

func TestNode(t *testing.T) {
	const (
		steps = `node: {name: "${{ id }}", cordon: true}` + "\nCHECK"
		call  = `change node {"name":"run-1","cordon":true}`
	)
	runRows(t, map[string]row{
		"changes a node until teardown": {steps: steps, verify: wantCalls([]string{"change node", "restore nodes"}, call, "restore nodes")},
		"a node that does not exist":    {prepare: failCall(call, errors.New("no such node")), steps: steps, mistake: "step 1 (node): no such node"},
	})
}

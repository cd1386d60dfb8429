package engine

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

// withSchemas gives pods and Jobs a few typed fields. All else is open.
func withSchemas(f *fakeSandbox) {
	text, number := &match.Schema{Type: "string"}, &match.Schema{Type: "integer"}
	object := func(fields map[string]*match.Schema) *match.Schema {
		return &match.Schema{Type: "object", Fields: fields}
	}
	metadata := object(map[string]*match.Schema{"name": text, "namespace": text, "generation": number, "labels": {Type: "object", Entries: text}})
	conditions := object(map[string]*match.Schema{"type": text, "status": text}).List()
	statuses := map[kube.Kind]*match.Schema{
		kube.Pod: object(map[string]*match.Schema{"phase": {Type: "string", Enum: []any{"Pending", "Running", "Failed"}}, "conditions": conditions}),
		kube.Job: object(map[string]*match.Schema{"failed": number, "conditions": conditions, "cpu": {Type: "string", Quantity: true}}),
	}
	f.client.Schemas = func(_ context.Context, kind kube.Kind) (*match.Schema, error) {
		if statuses[kind] == nil {
			return nil, nil
		}
		return &match.Schema{Type: "object", Open: true, Fields: map[string]*match.Schema{"metadata": metadata, "status": statuses[kind]}}, nil
	}
}

func TestNearMisses(t *testing.T) {
	const objects = `apply: {POD, metadata: {name: trainer-1, labels: {app: web}}}
		apply: {JOB, metadata: {name: j}}
		apply: {CLUSTER, metadata: {name: c}, spec: {size: "3"}}
		`
	check := func(source string) string { return `{hold: {POD}, check: "` + source + `"}` }
	none := func(pattern string) string { return "{hold: {POD, " + pattern + "}, count: 0}" }
	rows := map[string]row{}
	for name, tc := range map[string]struct{ step, header, mistake, warning string }{
		"a label's key":       {step: none("metadata: {name: trainer-1, labels: {ap: web}}"), mistake: `no Pod ever had "ap" in metadata.labels; did you mean "app"?`},
		"a label's value":     {step: none("metadata: {name: trainer-1, labels: {app: Web}}"), mistake: `did you mean "web"?`},
		"an absent key":       {step: "expect: {POD, metadata: {name: trainer-1, labels: {ap: null}}}", mistake: `did you mean "app"?`},
		"despite neverExists": {step: "{hold: {POD, metadata: {name: traner-1}}, count: 0, neverExists: true}", mistake: `did you mean "trainer-1"?`},
		"an abort":            {step: "{expect: {POD}, abort: {POD, metadata: {name: trainer1}}}", mistake: `did you mean "trainer-1"?`},
		"a status":            {step: none(`status: {conditions: [{type: Ready, status: "true"}]}`), mistake: `did you mean "True"?`},
		"a condition":         {step: check("!condition(self, 'ready')"), mistake: `did you mean "Ready"?`},
		"unequal":             {step: check("self.metadata.name != 'traner-' + '1'"), mistake: `did you mean "trainer-1"?`},
		"has":                 {step: check("!has(self.metadata.labels.ap)"), mistake: `did you mean "app"?`},
		"in":                  {step: check("!('ap' in self.metadata.labels)"), mistake: `did you mean "app"?`},
		"a loop over keys":    {step: check("!self.metadata.labels.exists(k, k == 'ap')"), mistake: `did you mean "app"?`},
		"a prefix":            {step: check("!self.metadata.name.startsWith('traner-')"), mistake: `did you mean "trainer"?`},
		"an untyped field":    {step: "{hold: {CLUSTER}, check: self.spec.size != 3}", mistake: "text is compared with a number"},
		"an invariant": {
			step: "CHECK", header: `invariants: ["size(objects('v1', 'Pod').filter(p, p.metadata.labels.app == 'wbe')) == 0"]`, mistake: `did you mean "web"?`,
		},

		"nothing is near":          {step: none("metadata: {name: trainer-1, labels: {tier: db}}"), warning: `no Pod ever had "tier" in metadata.labels`},
		"the name of another kind": {step: "{expect: {POD}, abort: {POD, metadata: {name: j}}}", warning: `no Pod ever had "j" as metadata.name`},
		"another number":           {step: check("self.metadata.name != 'trainer-2'"), warning: `no Pod ever had "trainer-2" as metadata.name`},

		"what is said never to exist": {step: "{hold: {POD, metadata: {name: trainer-2}}, count: 0, neverExists: true}"},
		"a valid enum value":          {step: none("status: {phase: Failed}")},
		"a valid condition":           {step: none(`status: {conditions: [{type: Ready, status: "False"}]}`)},
		"a positive check":            {step: check("self.metadata.labels.app in ['web', 'webs']")},
		"a default":                   {step: check("self.?status.?phase.orValue('none') == 'none'")},
		"a value that occurs later": {
			step: check("self.metadata.labels.app != 'webs'") + "\npatch: {POD, metadata: {name: trainer-1, labels: {app: webs}}}",
		},
		"a name that the scenario writes": {
			step: check("self.metadata.name != 'trainers-1'") + "\n{apply: {POD, metadata: {name: trainers-1}}, when: cluster.runsContainers}",
		},
	} {
		rows[name] = row{
			prepare: withSchemas, header: tc.header, steps: objects + tc.step, mistake: tc.mistake,
			verify: func(t *testing.T, _ *fakeSandbox, result report.Scenario) {
				assert.Len(t, result.Warnings, min(len(tc.warning), 1))
				assert.Contains(t, strings.Join(result.Warnings, "\n"), tc.warning)
			},
		}
	}
	runRows(t, rows)
}

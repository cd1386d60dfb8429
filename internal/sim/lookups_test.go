package sim

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestCheckLookup(t *testing.T) {
	queue, ingress := kube.KindOf("example.com/v2", "Queue"), kube.KindOf("networking.k8s.io/v1", "Ingress")
	queues := &Model{Name: "queues", Kinds: []CustomKind{{Kind: queue}}, Writes: []Writes{
		{
			Kind: queue, Status: []string{"pending", "flavors[].name"}, Conditions: map[string][]string{"Active": {"Ready"}},
			MissingConditions: []string{"Draining"}, Events: []string{"Admitted"}, MissingFields: []string{"metadata.labels[example.com/zone]"},
		},
		{Kind: kube.Job, Events: []string{"Started"}, MissingEvents: []string{"Stopped"}},
		{Kind: ingress, Missing: true},
	}}
	jobs := &Model{Name: "job", Writes: []Writes{{
		Kind: kube.Job, Owner: true, Status: []string{"active"}, Events: []string{"Completed"}, MissingEvents: []string{"TooMany"},
		EventMessages: []string{"Created pod: *"},
	}}}
	simulation := Writers{Fakes: []*Model{queues, jobs}}
	local := Writers{Fakes: []*Model{queues}, Real: []*Model{jobs}}
	mixed := Writers{Fakes: []*Model{queues}, Real: []*Model{jobs}, RealComponents: true}
	for name, tc := range map[string]struct {
		writers          Writers
		kind             kube.Kind
		pattern, written string
		reads            string
		texts, reasons   []string
		refused          string
	}{
		"an undeclared kind":                      {writers: simulation, kind: kube.Secret, pattern: "status: {any: 1}"},
		"a declared field":                        {writers: simulation, kind: queue, pattern: "status: {pending: 0, flavors: [{name: a}]}"},
		"a key of a map":                          {writers: simulation, kind: queue, pattern: "status: {flavors: {a: {name: a}}}"},
		"another field":                           {writers: simulation, kind: queue, pattern: "status: {flavors: [{used: 0}]}", refused: "status.flavors[].used"},
		"another version":                         {writers: simulation, kind: kube.KindOf("example.com/v1", "Queue"), pattern: "status: {used: 0}", refused: "status.used"},
		"a field that the scenario writes":        {writers: simulation, kind: queue, pattern: "status: {used: 1}", written: "status: {used: 1}"},
		"the parent of a declared field":          {writers: simulation, kind: queue, reads: "status.flavors"},
		"a field in an expression":                {writers: simulation, kind: queue, reads: "status.used", refused: "status.used"},
		"a missing label":                         {writers: simulation, kind: queue, pattern: "metadata: {labels: {example.com/zone: a}}", refused: "example.com/zone"},
		"another label":                           {writers: simulation, kind: queue, pattern: "metadata: {labels: {team: a}}"},
		"a declared reason":                       {writers: simulation, kind: queue, pattern: "status: {conditions: [{type: Active, reason: Ready}]}"},
		"another reason":                          {writers: simulation, kind: queue, pattern: "status: {conditions: [{type: Active, reason: Held}]}", refused: "reason Held"},
		"a reason in an expression":               {writers: simulation, kind: queue, reads: "status.conditions[].reason", reasons: []string{"Held"}, refused: "reason Held"},
		"a missing condition":                     {writers: simulation, kind: queue, pattern: "status: {conditions: [{type: Draining}]}", refused: "condition Draining"},
		"a condition in an expression":            {writers: simulation, kind: queue, texts: []string{"Draining"}, refused: "condition Draining"},
		"a condition that nobody sets":            {writers: simulation, kind: queue, pattern: "status: {conditions: [{type: Mine, reason: Mine}]}"},
		"a missing kind":                          {writers: simulation, kind: ingress, pattern: "metadata: {name: a}", written: "metadata: {name: b}", refused: "kind Ingress"},
		"the scenario's object of a missing kind": {writers: simulation, kind: ingress, pattern: "metadata: {name: a}", written: "metadata: {name: a}"},
		"the status of a fake Job":                {writers: simulation, kind: kube.Job, pattern: "status: {ready: 1}", refused: "the fake job does not model status.ready"},
		"the status of a real Job":                {writers: local, kind: kube.Job, pattern: "status: {ready: 1}"},
		"a declared event":                        {writers: simulation, kind: kube.Event, pattern: "reason: Started"},
		"an event of another kind":                {writers: simulation, kind: kube.Event, pattern: "{reason: Admitted, involvedObject: {kind: Job}}", refused: "reason Admitted"},
		"another event":                           {writers: simulation, kind: kube.Event, reasons: []string{"TooMany"}, refused: "reason TooMany; use --real=all"},
		"an event without a reason":               {writers: simulation, kind: kube.Event, pattern: "type: Warning", refused: "must give their reason"},
		"an event by a known message":             {writers: simulation, kind: kube.Event, pattern: "message: 'Created pod: p'"},
		"the count of an event":                   {writers: simulation, kind: kube.Event, pattern: "{reason: Started, count: 2}", refused: "count of an event"},
		"the scenario's own event":                {writers: simulation, kind: kube.Event, pattern: "reason: Mine", written: "reason: Mine"},
		"an event of real Kubernetes":             {writers: local, kind: kube.Event, pattern: "reason: TooMany"},
		"a missing event on a real Job": {
			writers: local, kind: kube.Event, pattern: "{reason: Stopped, involvedObject: {kind: Job}}", refused: "use --real=queues",
		},
		"an event of a real component": {writers: mixed, kind: kube.Event, pattern: "reason: Theirs"},
	} {
		t.Run(name, func(t *testing.T) {
			lookup := hook.Lookup{Kind: tc.kind, Pattern: testkit.Fields(t, tc.pattern), Paths: [][]string{parsePath(tc.reads)}, Texts: tc.texts, Reasons: tc.reasons}
			if tc.written != "" {
				lookup.Written = append(lookup.Written, testkit.Fields(t, tc.written))
			}
			err := tc.writers.Check(lookup)
			if tc.refused == "" {
				assert.NoError(t, err)
				return
			}
			assert.ErrorAs(t, err, new(*hook.Unmodelled))
			assert.ErrorContains(t, err, tc.refused)
		})
	}
}

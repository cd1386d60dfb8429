package engine

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// mistakeCase is a scenario that needs the component queue. It has at most one error and one warning.
type mistakeCase struct {
	steps            string
	prepare          func(*fakeSandbox)
	mistake, warning string
}

func runMistakes(t *testing.T, cases map[string]mistakeCase) {
	rows := map[string]row{}
	for name, tc := range cases {
		rows[name] = row{
			header: "needs: [queue]", steps: tc.steps, mistake: tc.mistake,
			prepare: func(f *fakeSandbox) {
				describeComponents(f)
				if tc.prepare != nil {
					tc.prepare(f)
				}
			},
			verify: func(t *testing.T, _ *fakeSandbox, result report.Scenario) {
				assert.Len(t, result.Warnings, min(len(tc.warning), 1))
				assert.Contains(t, strings.Join(result.Warnings, "\n"), tc.warning)
			},
		}
	}
	runRows(t, rows)
}

func describeComponents(f *fakeSandbox) {
	summary := func(apiVersion, kind string) component.Summary {
		return component.Summary{API: component.API{APIVersion: apiVersion, Kind: kind}}
	}
	f.options.Components.Kubernetes = &component.Component{File: component.File{
		Labels: []string{"job-name", "pod-template-hash"}, GeneratesNames: []string{"Pod"}, Summary: []component.Summary{summary("v1", "Pod"), summary("batch/v1", "Job")},
	}}
	queue := f.options.Components.Components[0]
	queue.Labels, queue.Annotations = []string{"queue.example.com/queue-name"}, []string{"queue.example.com/min-size"}
	queue.References = []component.Reference{
		{Label: queue.Labels[0], To: component.API{APIVersion: "example.com/v1", Kind: "Queue"}, Reasons: []string{"NoQueue"}, IgnoredInTemplatesOf: []string{"Job"}},
		{Kind: "Queue", Field: "spec.parents[].name", To: component.API{APIVersion: "example.com/v1", Kind: "Queue"}},
	}
}

// merging returns a function that changes an object of the scenario's namespace, as a controller would.
func (f *fakeSandbox) merging(kind kube.Kind, name string, change map[string]any) func() {
	return func() {
		_, err := f.client.Merge(f.t.Context(), kube.NewObject(kind, testNamespace, name), change)
		require.NoError(f.t, err)
	}
}

func TestConditionMistakes(t *testing.T) {
	const job = `apply: {JOB, metadata: {name: j}, status: {conditions: [{type: Suspended, status: "False", reason: Resumed}, {type: Complete, status: "True"}]}}` + "\n"
	expect := func(conditions string) string {
		return job + "expect: {JOB, status: {conditions: [" + conditions + "]}}"
	}
	check := func(source string) string {
		return job + `{hold: {JOB}, check: "self.status.conditions.exists(c, ` + source + `)"}`
	}
	runMistakes(t, map[string]mistakeCase{
		"a stray dash":                {steps: expect(`{type: Suspended}, {status: "True"}`), mistake: "remove the dash that splits them"},
		"a stray dash in an abort":    {steps: job + `{expect: {JOB}, abort: {JOB, status: {conditions: [{type: Failed}, {status: "True"}]}}}`, mistake: "remove the dash"},
		"a status alone":              {steps: expect(`{status: "True"}`), mistake: "any condition that is True matches it"},
		"a type alone that is False":  {steps: expect(`{type: Suspended}`), warning: "the condition Suspended is asked for without a status, and matched although it is False"},
		"the same in a hold":          {steps: job + "hold: {JOB, status: {conditions: [{type: Suspended}]}}", warning: "matched although it is False"},
		"the same in a check":         {steps: check("c.type == 'Suspended'"), warning: "matched although it is False"},
		"a type alone that is True":   {steps: expect(`{type: Complete}`)},
		"a type and a reason":         {steps: expect(`{type: Suspended, reason: Resumed}`)},
		"a status and a reason":       {steps: expect(`{status: "False", reason: Resumed}`)},
		"no condition has the status": {steps: job + `{hold: {JOB, status: {conditions: [{status: Unknown}]}}, count: 0}`},
		"a check of type and status":  {steps: check("c.type == 'Suspended' && c.status == 'False'")},
	})
}

func TestExpectsThatProveNothing(t *testing.T) {
	const (
		job     = "apply: {JOB, metadata: {name: j}, spec: {suspend: true}}\n"
		waits   = "expect: {JOB, spec: {suspend: true}}\n"
		early   = "true only because no controller had acted yet"
		nothing = "asks for nothing"
	)
	resumesAfter := func(seconds int) func(*fakeSandbox) {
		return func(f *fakeSandbox) {
			for range seconds - 1 {
				f.later = append(f.later, func() {})
			}
			f.later = append(f.later, f.merging(kube.Job, "j", map[string]any{"spec": map[string]any{"suspend": false}}))
		}
	}
	makesPod := func(f *fakeSandbox) {
		f.later = []func(){func() { withPhases("Pending", "Running")(f) }}
	}
	runMistakes(t, map[string]mistakeCase{
		"an empty status":            {steps: job + "expect: {JOB, status: {}}", warning: nothing + " in status"},
		"empty maps inside":          {steps: job + "hold: {JOB, spec: {template: {}}}", warning: nothing + " in spec"},
		"a check without an object":  {steps: job + "{expect: {JOB}, check: 1 < 2}", warning: "reads no object"},
		"only what was just applied": {steps: job + "expect: {JOB, metadata: {name: j}}", warning: nothing + " but what the step before it has applied"},
		"it outlives a restart":      {steps: job + "restart: queue\nexpect: {JOB, metadata: {name: j}}"},
		"an empty map beside fields": {steps: job + "expect: {JOB, spec: {suspend: true}, status: {}}"},

		"a Job that is resumed at once": {prepare: resumesAfter(1), steps: job + waits, warning: early},
		"before the next step acts":     {prepare: resumesAfter(2), steps: job + waits + "delete: {JOB}", warning: "Job seatrial-run-1/j differs in spec.suspend"},
		"a count of zero":               {prepare: resumesAfter(1), steps: job + "{expect: {JOB, spec: {suspend: false}}, count: 0}", warning: early},
		"a patch that is undone":        {prepare: resumesAfter(1), steps: "apply: {JOB, metadata: {name: j}}\npatch: {JOB, spec: {suspend: true}}\n" + waits, warning: early},
		"at the end of a chain of changes": {
			steps: job + waits, warning: early,
			prepare: func(f *fakeSandbox) {
				resumesAfter(6)(f)
				f.later[1], f.later[3] = func() { addPods("a")(f) }, func() { addPods("b")(f) }
			},
		},
		"a Job that stays as it is":       {steps: job + waits},
		"a change that comes much later":  {prepare: resumesAfter(10), steps: job + waits + "{hold: {JOB}, for: 20s}"},
		"a change that is expected next":  {prepare: resumesAfter(1), steps: job + waits + "expect: {JOB, spec: {suspend: false}}"},
		"a change by the scenario itself": {steps: job + waits + "patch: {JOB, spec: {suspend: false}}"},
		"a pod that a controller makes":   {prepare: makesPod, steps: job + "expect: {POD}"},
	})
}

func TestKeyAndReferenceMistakes(t *testing.T) {
	const (
		label = "queue.example.com/queue-name"
		queue = "apply: {QUEUE, metadata: {name: main}}\n"
		hold  = "\nhold: {JOB}"
	)
	job := func(metadata string) string { return "apply: {JOB, metadata: {name: j, " + metadata + "}}" + hold }
	runMistakes(t, map[string]mistakeCase{
		"a missing dash":          {steps: job("labels: {queue.example.com/queuename: main}"), warning: "did you mean " + label + "?"},
		"another domain":          {steps: job("labels: {queue.example.io/queue-name: main}"), warning: "did you mean " + label + "?"},
		"half of the name":        {steps: job("labels: {queue.example.com/queue: main}"), warning: "did you mean " + label + "?"},
		"no prefix":               {steps: job("labels: {queue-name: main}"), warning: "did you mean " + label + "?"},
		"a misspelt annotation":   {steps: job("annotations: {queue.example.com/min-sise: a}"), warning: "did you mean queue.example.com/min-size?"},
		"a label as annotation":   {steps: job("annotations: {" + label + ": main}"), warning: "is an annotation here, and queue reads it only as a label"},
		"an annotation as label":  {steps: job("labels: {queue.example.com/min-size: a}"), warning: "is a label here"},
		"a label on the template": {steps: queue + "apply: {JOB, metadata: {name: j}, spec: {template: {metadata: {labels: {" + label + ": main}}}}}" + hold, warning: "put it on the Job itself"},
		"a label that a patch adds": {
			steps: job("") + "\npatch: {JOB, metadata: {name: j, labels: {queue.example.com/queue_name: main}}}", warning: "did you mean " + label + "?",
		},
		"the right label":          {steps: queue + job("labels: {"+label+": main}")},
		"as label and annotation":  {steps: queue + job("labels: {"+label+": main}, annotations: {"+label+": main}")},
		"somebody else's label":    {steps: job("labels: {other.example.com/queue-name: main, size: big}")},
		"a misspelt queue":         {steps: queue + job("labels: {"+label+": mian}"), warning: `the Queue "mian" never existed; did you mean "main"?`},
		"a queue in a field":       {steps: "apply: {QUEUE, metadata: {name: main}, spec: {parents: [{name: root}]}}\n" + job(""), warning: `the Queue "root" never existed`},
		"a queue that comes later": {steps: job("labels: {"+label+": main}") + "\n" + queue},
		"somebody else's queue":    {prepare: func(f *fakeSandbox) { f.add(queueKind, "", "main") }, steps: job("labels: {" + label + ": main}")},
		"a queue that is missing on purpose": {
			steps: job("labels: {"+label+": main}") + "\n{hold: {QUEUE, metadata: {name: main}}, count: 0, neverExists: true}",
		},
		"the controller's reason is expected": {
			steps: "apply: {JOB, metadata: {name: j, labels: {" + label + ": main}}, status: {reason: NoQueue}}\nhold: {JOB, status: {reason: NoQueue}}",
		},
	})
}

func TestPatternsThatNothingCouldMatch(t *testing.T) {
	const job = "apply: {JOB, metadata: {name: small, namespace: '${{ namespace }}'}, spec: {template: {metadata: {labels: {app: web}}}, secretName: certs}}\n"
	never := func(pattern string) string { return job + "{hold: {" + pattern + "}, count: 0, neverExists: true}" }
	runMistakes(t, map[string]mistakeCase{
		"an unknown label":      {steps: never("POD, metadata: {labels: {job: small}}"), warning: `gives any Pod the label "job"`},
		"an unknown Job's name": {steps: never("POD, metadata: {labels: {job-name: big}}"), warning: `the label job-name the value "big"`},
		"the owner's name":      {steps: never("POD, metadata: {name: small}"), warning: "never gives a Pod the name of its owner"},
		"an unknown name":       {steps: never("JOB, metadata: {name: big}"), warning: `could have made a Job named "big"`},
		"another namespace":     {steps: never("POD, metadata: {namespace: default}"), warning: `puts nothing into the namespace "default"`},
		"no such namespace":     {steps: never("MAP, metadata: {namespace: nowhere}"), warning: `the namespace "nowhere"`},
		"a label in a check":    {steps: job + `{hold: {POD}, check: "'job' in self.metadata.labels", count: 0, neverExists: true}`, warning: `the label "job"`},

		"the controller's label":    {steps: never("POD, metadata: {labels: {job-name: small}}")},
		"the template's label":      {steps: never("POD, metadata: {labels: {app: web}}")},
		"a name with the owner's":   {steps: never("POD, metadata: {name: small-0}")},
		"a name that a field has":   {steps: never("MAP, metadata: {name: certs}")},
		"a namespace that is there": {prepare: func(f *fakeSandbox) { f.add(kube.Namespace, "", "default") }, steps: never("MAP, metadata: {namespace: default}")},
		"a component that lists no labels": {
			prepare: func(f *fakeSandbox) { f.options.Components.Components[0].Labels = nil }, steps: never("MAP, metadata: {name: anything}"),
		},

		"a shell's variable in a name": {steps: never(`QUEUE, metadata: {name: "${id}"}`), mistake: `no object can have the name "${id}"; did you mean ${{ id }}?`, warning: "is not replaced"},
		"in a label":                   {steps: never(`POD, metadata: {labels: {app: "$id"}}`), mistake: `no object can have the label value "$id"`},
		"in a namespace":               {steps: never(`POD, metadata: {namespace: "{{ namespace }}"}`), mistake: "did you mean ${{ namespace }}?", warning: "is not replaced"},
		"in a manifest":                {steps: `apply: {MAP, metadata: {name: m}, data: {a: "x-${with.name}"}}` + "\nhold: {MAP}", warning: "did you mean ${{ with.name }}?"},
		"in a check":                   {steps: job + `{hold: {JOB}, check: "self.metadata.name + '' != '${id}'"}`, warning: "is not replaced inside a check"},
		"a script's own variable":      {steps: `apply: {MAP, metadata: {name: m}, data: {a: "for id in 1 2; do echo ${id} ${HOME}; done"}}` + "\nhold: {MAP}"},
	})
}

func TestRemovalsFromNodes(t *testing.T) {
	addNode := func(f *fakeSandbox) {
		require.NoError(f.t, f.clientset.Tracker().Add(&corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: "node", Labels: map[string]string{"pool": "a"}}, Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: "gpu"}}},
		}))
	}
	runMistakes(t, map[string]mistakeCase{
		"an unknown taint":    {prepare: addNode, steps: "node: {name: node, untaint: [gpu, gpus]}\nCHECK", mistake: `has no taint with the key "gpus"`},
		"kubectl's spelling":  {prepare: addNode, steps: "node: {name: node, untaint: ['gpu:NoSchedule']}\nCHECK", mistake: `its taints have the keys ["gpu"]`},
		"an unknown label":    {prepare: addNode, steps: "node: {name: node, labels: {pol: null}}\nCHECK", warning: `the node has no label "pol"`},
		"a taint and a label": {prepare: addNode, steps: "node: {name: node, untaint: [gpu], labels: {pool: null}}\nCHECK"},
	})
}

func TestSkippedLogs(t *testing.T) {
	const pod = "apply: {POD, metadata: {name: p}}\nCHECK\n"
	runMistakes(t, map[string]mistakeCase{
		"a skipped step":   {steps: pod + "{logs: {POD}, pattern: a}", warning: "this logs step was skipped"},
		"an optional step": {steps: pod + "{logs: {POD}, pattern: a, optional: true}"},
	})
}

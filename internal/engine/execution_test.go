package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

func TestARefusalNamesTheStepThatWroteTheObject(t *testing.T) {
	const (
		apply = "apply: {MAP, metadata: {name: first}}\napply: {MAP, metadata: {name: second}}\n"
		wait  = "expect: {POD, metadata: {name: never}}"
	)
	refuseLater := func(object func(*fakeSandbox) *kube.Object) func(*fakeSandbox) {
		return func(f *fakeSandbox) {
			f.options.RealCommand = func(name, realFlag string) string { return "run " + name + " " + realFlag }
			f.later = append(f.later, func() {
				f.requirements.Observer.OnWatchError(&hook.Unmodelled{Fake: "queue", What: "that", Real: "all", Object: object(f)})
			})
		}
	}
	first := func(f *fakeSandbox) *kube.Object { return f.get(kube.ConfigMap, testNamespace, "first") }
	isRefusal := func(t *testing.T, _ *fakeSandbox, result report.Scenario) {
		assert.True(t, result.Unmodelled)
		assert.Contains(t, result.Reason, "\nfor real: run s --real=all")
	}
	runRows(t, map[string]row{
		"its apply": {steps: apply + wait, prepare: refuseLater(first), mistake: "s/scenario.yaml:2: step 1 (apply ConfigMap): ConfigMap", verify: isRefusal},
		"its patch": {
			steps: apply + "patch: {MAP, metadata: {name: first}, data: {k: v}}\n" + wait, prepare: refuseLater(first),
			mistake: "step 3 (patch ConfigMap): ConfigMap", verify: isRefusal,
		},
		"the apply of its owner": {
			steps:   apply + wait,
			prepare: refuseLater(func(f *fakeSandbox) *kube.Object { return f.add(kube.Pod, testNamespace, "p", first(f)) }),
			mistake: "step 1 (apply ConfigMap): Pod", verify: isRefusal,
		},
		"the current step, if there is no object": {
			steps: apply + wait, prepare: refuseLater(func(*fakeSandbox) *kube.Object { return nil }),
			mistake: "step 3 (expect Pod): the fake queue does not model that", verify: isRefusal,
		},
	})
}

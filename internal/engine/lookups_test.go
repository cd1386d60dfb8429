package engine

import (
	"context"
	"slices"
	"testing"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// CheckLookup refuses a ConfigMap's key "unmodelled", unless the scenario writes it, and the text "Unmodelled".
func (f *fakeSandbox) CheckLookup(lookup hook.Lookup) error {
	hasKey := func(object map[string]any) bool {
		return kube.Field[string](&kube.Object{Object: object}, "data", "unmodelled") != ""
	}
	readsKey := slices.ContainsFunc(lookup.Paths, func(path []string) bool { return slices.Equal(path, []string{"data", "unmodelled"}) })
	if (hasKey(lookup.Pattern) || readsKey) && !slices.ContainsFunc(lookup.Written, hasKey) || slices.Contains(lookup.Texts, "Unmodelled") {
		return &hook.Unmodelled{Fake: "maps", What: "that", Real: "all"}
	}
	return nil
}

func (f *fakeSandbox) Yield(context.Context) error { return f.errors["yield"] }

func TestLookups(t *testing.T) {
	const (
		apply   = "apply: {MAP, metadata: {name: a}, data: {k: v}}\n"
		refused = "the fake maps does not model that"
	)
	runRows(t, map[string]row{
		"a pattern":   {steps: apply + "expect: {MAP, data: {unmodelled: v}}", mistake: refused},
		"an abort":    {steps: apply + "{expect: {MAP}, abort: {MAP, data: {unmodelled: v}}}", mistake: refused},
		"a deletion":  {steps: apply + "delete: {MAP, data: {unmodelled: v}}\nCHECK", mistake: refused},
		"a check":     {steps: apply + `{hold: {MAP}, check: "!has(self.data.unmodelled)"}`, mistake: refused},
		"a condition": {steps: apply + `{hold: {MAP}, check: "!condition(self, 'Unmodelled')"}`, mistake: refused},
		"a when that would leave its step out": {
			steps: apply + "{expect: {MAP}, save: maps}\n" + `{expect: {MAP}, when: "has(saved.maps[0].data.unmodelled)"}`, mistake: refused,
		},
		"an invariant": {
			header: `invariants: ["objects('v1', 'ConfigMap').all(m, !has(m.data.unmodelled))"]`, steps: apply, mistake: refused,
		},
		"what a later step writes": {
			steps: apply + `{hold: {MAP}, check: "!has(self.data.unmodelled)"}` + "\npatch: {MAP, data: {unmodelled: v}}",
		},
	})
}

func TestApplyYieldsOnlyBetweenObjects(t *testing.T) {
	refuse := func(f *fakeSandbox) {
		f.errors["yield"] = &hook.Unmodelled{Fake: "maps", What: "the first object", Real: "all"}
	}
	runRows(t, map[string]row{
		"one": {prepare: refuse, steps: "apply: {MAP, metadata: {name: a}}\nCHECK"},
		"two": {prepare: refuse, steps: "{apply: {MAP, metadata: {generateName: a-}}, repeat: 2}\nCHECK", mistake: "the first object"},
	})
}

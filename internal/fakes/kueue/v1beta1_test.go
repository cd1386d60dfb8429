package kueue

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestV1beta1Conversion(t *testing.T) {
	parse := func(text string) *kube.Object { return &kube.Object{Object: testkit.Fields(t, text)} }
	kinds := v1beta1Kinds()
	for _, tc := range []struct {
		kind          kube.Kind
		older, stored string
		// oneWay is set if converting back does not restore the older form.
		oneWay bool
	}{
		{ClusterQueue, `{}`, `{}`, false},
		{ClusterQueue, `spec: {cohort: a}`, `spec: {cohortName: a}`, false},
		{ClusterQueue, `spec: {flavorFungibility: {whenCanBorrow: Borrow}}`, `spec: {flavorFungibility: {whenCanBorrow: MayStopSearch}}`, true},
		{ClusterQueue, `spec: {admissionChecks: [a]}`, `spec: {admissionChecksStrategy: {admissionChecks: [{name: a}]}}`, true},
		{LocalQueue, `status: {flavorUsage: [{name: a}]}`, `status: {flavorsUsage: [{name: a}]}`, false},
		{
			Workload, `spec: {priorityClassName: a, priorityClassSource: scheduling.k8s.io/priorityclass}`,
			`spec: {priorityClassRef: {group: scheduling.k8s.io, kind: PriorityClass, name: a}}`, false,
		},
		{Workload, `spec: {priorityClassName: a, priorityClassSource: ""}`, `spec: {}`, true},
	} {
		kind := kinds[slices.IndexFunc(kinds, func(k sim.CustomKind) bool { return k.Kind == v1beta1(tc.kind) })]
		object := parse(tc.older)
		kind.ToStored(object)
		assert.Equal(t, parse(tc.stored), object, tc.older)
		if !tc.oneWay {
			kind.FromStored(object)
			assert.Equal(t, parse(tc.older), object)
		}
	}
}

package probe

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestAPlanFitsItsNodesAndAsksForAllThatFits(t *testing.T) {
	const name = corev1.ResourceName("x.io/gpu")
	testkit.Check(t, func(t *rapid.T) {
		room, amount := rapid.SliceOfN(rapid.Int64Range(0, 8), 1, 6).Draw(t, "room"), rapid.Int64Range(0, 60).Draw(t, "amount")
		p, free := &Prober{}, map[string]int64{}
		for i, each := range room {
			p.Nodes = append(p.Nodes, capacity.Node{Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{corev1.LabelHostname: fmt.Sprint(i)}}}})
			free[fmt.Sprint(i)] = each
		}
		var asked int64
		for _, probe := range p.Plan("q", name, amount, room, true) {
			assert.Len(t, probe.Hostnames, int(probe.Pods))
			for _, host := range probe.Hostnames {
				free[host], asked = free[host]-probe.Requests[name], asked+probe.Requests[name]
				assert.GreaterOrEqual(t, free[host], int64(0))
			}
		}
		assert.Equal(t, min(amount, lists.Sum(room, func(each int64) int64 { return each })), asked)
	})
}

func TestHalvingAlwaysEndsAtASmallPod(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]corev1.ResourceName{"cpu", "memory", "x.io/gpu", "hugepages-2Mi"}).Draw(t, "name")
		size := capacity.SmallAmount(name) + capacity.UnitOf(name)*rapid.Int64Range(1, 1<<36).Draw(t, "more")
		assert.Less(t, half(name, size), size)
		assert.GreaterOrEqual(t, half(name, size), capacity.SmallAmount(name))
		assert.Zero(t, half(name, size)%capacity.UnitOf(name))
	})
}

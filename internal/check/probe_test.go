package check

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWholeProbes(t *testing.T) {
	const fabric = "[{labels: {" + onGKE + "}, " + gpuTaint + ", allocatable: {cpu: 96, x.io/gpu: 8, x.io/efa: 4}}]"
	for name, c := range map[string]struct {
		setup
		want []string
	}{
		"each device has its own pods": {
			setup{objects: anyNode + team("a", "f cpu=3 memory=2Gi small=7 large=2"), nodes: "[{allocatable: {x.io/small: 7}}, {allocatable: {x.io/large: 2}}]"},
			[]string{"1.5 cpu, 1Gi memory, 2 x.io/large", "1.5 cpu, 1Gi memory, 7 x.io/small"},
		},
		"a device that needs another shares its pods": {
			setup{objects: anyNode + team("a", "f cpu=3 memory=2Gi gpu=8 efa=4"), nodes: fabric}, []string{"3 cpu, 2Gi memory, 4 x.io/efa, 8 x.io/gpu"},
		},
		"CPU and memory come from another group": {
			setup{objects: anyNode + flavorOf("g", "") + team("a", "g gpu=8 & f cpu=3 memory=2Gi"), nodes: fabric}, []string{"0.1 cpu, 32Mi memory, 8 x.io/gpu"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := c.measure(t).rows[0]
			var pods []string
			for _, set := range r.wholeProbe(r.nominal).sets {
				pods = append(pods, describe(set.requests))
			}
			assert.Equal(t, c.want, pods)
		})
	}
}

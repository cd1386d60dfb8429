package provision

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func statusOf(object *kube.Object) map[string]any {
	return kube.Field[map[string]any](object, "status")
}

func TestNotYetUp(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		for name, test := range map[string]struct {
			damage func(*parts)
			want   string
		}{
			"healthy":            {func(*parts) {}, ""},
			"no Cluster":         {func(p *parts) { p.cluster = nil }, "there is no Cluster a"},
			"no status":          {func(p *parts) { delete(p.cluster.Object, "status") }, "Cluster a has no condition InfrastructureReady"},
			"no Machines":        {func(p *parts) { p.machines = nil }, "Cluster a has no Machines"},
			"no deployments":     {func(p *parts) { p.deployments = nil }, "Cluster a has no MachineDeployments"},
			"no workers":         {func(p *parts) { p.machines = p.machines[:1] }, "MachineDeployment a-md has 0 of 1 Machines"},
			"a leaving Machine":  {func(p *parts) { p.machines[1].SetDeletionTimestamp(new(metav1.Now())) }, "Machine a-md-0 is being deleted"},
			"no control plane":   {func(p *parts) { p.controlPlane = nil }, "Cluster a has no control plane"},
			"a silent one":       {func(p *parts) { clear(statusOf(p.controlPlane)) }, "OtherControlPlane a-cp has no condition Available"},
			"one by a condition": {func(p *parts) { p.controlPlane.Object["status"] = statusWith(version, "Available") }, ""},
			"a flag that disagrees": {func(p *parts) {
				p.controlPlane.Object["status"] = statusWith(version, "Available")
				statusOf(p.controlPlane)["ready"] = false
			}, "OtherControlPlane a-cp is not ready"},
			"a condition that disagrees": {func(p *parts) {
				statusOf(p.controlPlane)["conditions"] = []any{map[string]any{"type": "Available", "status": "False", "reason": "Down", "message": "no\netcd"}}
			}, "OtherControlPlane a-cp has Available=False: Down: no etcd"},
			"the first stage speaks first": {func(p *parts) { p.machines, p.controlPlane = nil, nil }, "Cluster a has no Machines"},
		} {
			p := healthyParts(version, "a")
			test.damage(&p)
			assert.Equal(t, test.want, p.notYetUp(), name)
			assert.NoError(t, p.terminalFailure(), name)
		}
	})
}

func TestNoBadConditionPasses(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		version := rapid.SampledFrom([]string{v1beta1, v1beta2}).Draw(t, "version")
		p := healthyParts(version, "a")
		object, names := p.cluster, clusterConditions[version]
		if i := rapid.IntRange(-2, 1).Draw(t, "machine"); i >= 0 {
			object, names = p.machines[i], machineConditions[version]
		}
		name := rapid.SampledFrom(strings.Fields(names)).Draw(t, "condition")
		condition := lists.Find(kube.Entries(object, "status", "conditions"), func(c *kube.Object) bool { return c.Object["type"] == name }).Object
		switch how := rapid.SampledFrom([]string{"False", "Unknown", "absent", "stale"}).Draw(t, "how"); how {
		case "absent":
			statusOf(object)["conditions"] = slices.DeleteFunc(kube.Field[[]any](object, "status", "conditions"), func(c any) bool {
				return c.(map[string]any)["type"] == name
			})
		case "stale":
			object.SetGeneration(2)
			condition["observedGeneration"] = int64(1)
			if name == "ControlPlaneInitialized" {
				assert.Empty(t, p.notYetUp(), "Cluster API writes this condition once")
				return
			}
		default:
			condition["status"] = how
		}
		assert.Contains(t, p.notYetUp(), title(object)+" has ")
		assert.Contains(t, p.notYetUp(), name)
	})
}

func TestTerminalFailure(t *testing.T) {
	for want, damage := range map[string]func(parts){
		"Cluster a is being deleted":                     func(p parts) { p.cluster.SetDeletionTimestamp(new(metav1.Now())) },
		"Cluster a has failed: InvalidConfiguration":     func(p parts) { statusOf(p.cluster)["failureReason"] = "InvalidConfiguration" },
		"Machine a-md-0 has failed: its phase is Failed": func(p parts) { statusOf(p.machines[1])["phase"] = "Failed" },
		"Machine a-cp-0 has failed: no quota": func(p parts) {
			statusOf(p.machines[0])["deprecated"] = map[string]any{v1beta1: map[string]any{"failureMessage": "no quota"}}
		},
	} {
		p := healthyParts(v1beta2, "a")
		damage(p)
		assert.EqualError(t, p.terminalFailure(), "gave up: "+want)
	}
}

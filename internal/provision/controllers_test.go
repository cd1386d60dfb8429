package provision

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func TestControllersReady(t *testing.T) {
	type all = map[string]*appsv1.Deployment
	up := func(label, value string) *appsv1.Deployment {
		return &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{label: value}}, Status: appsv1.DeploymentStatus{Replicas: 1, AvailableReplicas: 1},
		}
	}
	down := func(label, value string) *appsv1.Deployment {
		return &appsv1.Deployment{ObjectMeta: up(label, value).ObjectMeta}
	}
	for name, test := range map[string]struct {
		change func(all)
		want   string
	}{
		"all up":                   {func(all) {}, ""},
		"mid-rollout":              {func(d all) { d["core"].Status.Replicas, d["core"].Status.UnavailableReplicas = 2, 1 }, ""},
		"another Deployment down":  {func(d all) { d["other"] = down("app", "other") }, ""},
		"none":                     {func(d all) { clear(d) }, "no Deployment with app=manager"},
		"a provider missing":       {func(d all) { delete(d, "core") }, "no Deployment with cluster.x-k8s.io/provider=cluster-api"},
		"a second manager down":    {func(d all) { d["second"] = down("app", "manager") }, "second has no available pod"},
		"an extra provider down":   {func(d all) { d["extra"] = down(providerLabel, "ipam") }, "extra has no available pod"},
		"scaled down a moment ago": {func(d all) { d["core"].Spec.Replicas = new(int32) }, "core has no available pod"},
		"being deleted":            {func(d all) { d["manager"].DeletionTimestamp = new(metav1.Now()) }, "manager is being deleted"},
	} {
		t.Run(name, func(t *testing.T) {
			b, deployments := newBench(t, v1beta2), all{"manager": up("app", "manager"), "core": up(providerLabel, "cluster-api")}
			test.change(deployments)
			for name, deployment := range deployments {
				deployment.Namespace, deployment.Name = "system", name
				object, err := kube.Untyped(kube.Deployment, deployment)
				require.NoError(t, err)
				_, err = b.scene.Client.Create(t.Context(), object)
				require.NoError(t, err)
			}
			b.scene.Args = map[string]any{"namespace": "system", "manager": "app=manager", "providers": []any{"cluster-api"}}
			err := controllersReady(t.Context(), b.scene)
			if test.want == "" {
				require.NoError(t, err)
			} else {
				requireFailure(t, err, test.want)
			}
		})
	}
}

func TestControllersReadyNeedsSomethingToCheck(t *testing.T) {
	b := newBench(t, v1beta2)
	b.scene.Profile.Params = map[string]any{kcm: map[string]any{"providers": []any{"cluster-api"}}}
	b.scene.Args = map[string]any{"providers": []any{}}
	assert.ErrorContains(t, controllersReady(t.Context(), b.scene), "at least one provider")
}

package own

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// objectInTeam makes an object of the namespace "team" from its kind and the inside of a YAML map.
func objectInTeam(t *testing.T, kind kube.Kind, fields string) *kube.Object {
	t.Helper()
	fields = strings.NewReplacer(
		"SELECTOR", "selector: {matchLabels: {app: web}}", "LABELS", "labels: {app: web}",
		"TEMPLATE", "template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c}]}}",
		"CONTROLLED", "ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: r, uid: u, controller: true}]",
	).Replace(fields)
	object := &kube.Object{}
	require.NoError(t, yaml.Unmarshal([]byte("{"+fields+"}"), &object.Object))
	object.SetGroupVersionKind(kind)
	object.SetNamespace("team")
	return object
}

func TestEffectsOnOtherObjects(t *testing.T) {
	const (
		web        = "metadata: {name: web, LABELS}"
		controlled = "metadata: {name: web, LABELS, CONTROLLED}"
		controller = "metadata: {name: db}, spec: {SELECTOR, TEMPLATE}"
		withClaims = "metadata: {name: db}, spec: {volumeClaimTemplates: [{metadata: {name: v}}]}"
	)
	autoscaler := kube.KindOf("autoscaling/v2", "HorizontalPodAutoscaler")
	for name, tc := range map[string]struct {
		kind        kube.Kind
		fields      string
		otherKind   kube.Kind
		otherFields string
		// want is the verb of the effect, or empty if there is none.
		want string
	}{
		"a ReplicaSet and a bare pod":       {kindReplicaSet, controller, kube.Pod, web, "adopt"},
		"a ReplicaSet and a controlled pod": {kindReplicaSet, controller, kube.Pod, controlled, ""},
		"a ReplicaSet and other labels":     {kindReplicaSet, controller, kube.Pod, "metadata: {labels: {app: db}}", ""},
		"a ReplicaSet with expressions": {
			kindReplicaSet, "spec: {selector: {matchExpressions: [{key: app, operator: Exists}]}}", kube.Pod, web, "adopt",
		},
		"a ReplicaSet and a Deployment":       {kindReplicaSet, web, kube.Deployment, controller, "be adopted by"},
		"a ReplicationController":             {kindReplicationController, "spec: {selector: {app: web}}", kube.Pod, web, "adopt"},
		"one that selects by its template":    {kindReplicationController, "spec: {TEMPLATE}", kube.Pod, web, "adopt"},
		"a Deployment and a bare ReplicaSet":  {kube.Deployment, controller, kindReplicaSet, web, "adopt"},
		"a Deployment and a bare pod":         {kube.Deployment, controller, kube.Pod, web, ""},
		"a DaemonSet":                         {kindDaemonSet, controller, kube.Pod, web, "adopt"},
		"a DaemonSet and a revision":          {kindDaemonSet, controller, kindControllerRevision, web, "adopt"},
		"a StatefulSet and a pod of its name": {kube.StatefulSet, controller, kube.Pod, "metadata: {name: db-3, LABELS}", "adopt"},
		"a StatefulSet and another pod":       {kube.StatefulSet, controller, kube.Pod, web, ""},
		"a StatefulSet and its claim's name":  {kube.StatefulSet, withClaims, kube.PersistentVolumeClaim, "metadata: {name: v-db-0}", "take over"},
		"a StatefulSet and another claim":     {kube.StatefulSet, withClaims, kube.PersistentVolumeClaim, "metadata: {name: v-db-old-0}", ""},
		"a Job with a manual selector":        {kube.Job, "spec: {manualSelector: true, SELECTOR}", kube.Pod, web, "adopt"},
		"a plain Job":                         {kube.Job, "spec: {TEMPLATE}", kube.Pod, web, ""},
		"a pod and a ReplicaSet":              {kube.Pod, web, kindReplicaSet, controller, "be adopted by"},
		"a pod with somebody's controller":    {kube.Pod, controlled, kindReplicaSet, "metadata: {name: r}", "become a dependent of"},
		"a plain owner reference": {
			kube.ConfigMap, "metadata: {ownerReferences: [{apiVersion: v1, kind: Pod, name: web, uid: u}]}", kube.Pod, web, "",
		},
		"a template and a Service":        {kube.Job, "spec: {TEMPLATE}", kindService, "spec: {selector: {app: web}}", "take traffic from"},
		"a Service without a selector":    {kube.Job, "spec: {TEMPLATE}", kindService, "spec: {selector: {}}", ""},
		"endpoints for a Service":         {kindEndpointSlice, "metadata: {labels: {kubernetes.io/service-name: web}}", kindService, web, "take traffic from"},
		"a Service inside the cluster":    {kindService, "spec: {selector: {app: web}}", kube.Pod, controlled, ""},
		"a Service that is exposed":       {kindService, "spec: {type: NodePort, selector: {app: web}}", kube.Pod, controlled, "expose"},
		"a NetworkPolicy for all pods":    {kindNetworkPolicy, "spec: {podSelector: {}}", kube.Pod, controlled, "restrict the traffic of"},
		"a NetworkPolicy for other pods":  {kindNetworkPolicy, "spec: {podSelector: {matchLabels: {app: db}}}", kube.Pod, web, ""},
		"a disruption budget":             {kindDisruptionBudget, "spec: {SELECTOR}", kube.Pod, controlled, "restrict the eviction of"},
		"a budget without a selector":     {kindDisruptionBudget, "spec: {}", kube.Pod, web, ""},
		"a quota":                         {kindResourceQuota, "", kube.Pod, controlled, "limit"},
		"a quota and a finished pod":      {kindResourceQuota, "", kube.Pod, "status: {phase: Succeeded}", ""},
		"a LimitRange and a CronJob":      {kindLimitRange, "", kindCronJob, web, "limit"},
		"an autoscaler":                   {autoscaler, "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}", kube.Deployment, web, "scale"},
		"an autoscaler of another target": {autoscaler, "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: db}}", kube.Deployment, web, ""},
		"a claim and a free volume":       {kube.PersistentVolumeClaim, "spec: {volumeName: web}", kube.PersistentVolume, web, "bind"},
		"a claim and a volume kept for it": {
			kube.PersistentVolumeClaim, "spec: {volumeName: web}", kube.PersistentVolume, web + ", spec: {claimRef: {name: c}}", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			object, other := objectInTeam(t, tc.kind, tc.fields), objectInTeam(t, tc.otherKind, tc.otherFields)
			got := ""
			for _, e := range slices.Concat(effectsOnNeighbors(object), effectsOnVolumes(object)) {
				if e.kind == tc.otherKind && e.reaches(other) {
					got = e.verb
				}
			}
			assert.Equal(t, tc.want, got)
		})
	}
}

package checker

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/check/diff"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// kueueIn returns Kueue's Deployment, the ConfigMap that it mounts, and one that it does not.
func kueueIn(namespace, image string, labels map[string]string, args ...string) []runtime.Object {
	configMap := func(name, body string) runtime.Object {
		text := "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, " + body + "}"
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: map[string]string{kueueconfig.FileName: text}}
	}
	pod := corev1.PodSpec{
		Containers: []corev1.Container{{Name: "proxy", Image: "kube-rbac-proxy:v9.9.9"}, {
			Name: "manager", Image: image, Args: append([]string{"--config", "/etc/kueue/" + kueueconfig.FileName}, args...),
			VolumeMounts: []corev1.VolumeMount{{Name: "config", MountPath: "/etc/kueue"}},
		}},
		Volumes: []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "mounted"}},
		}}},
	}
	return []runtime.Object{
		&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "queues", Labels: labels}, Spec: appsv1.DeploymentSpec{Template: corev1.PodTemplateSpec{Spec: pod}}},
		configMap("earlier", "manageJobsWithoutQueueName: false"), configMap("mounted", "manageJobsWithoutQueueName: true"),
	}
}

func forbid(client *clienttesting.Fake, resource string) {
	client.PrependReactor("*", resource, func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewForbidden(schema.GroupResource{Resource: resource}, "", errors.New("no right"))
	})
}

func idsOf(findings []report.Finding) []string {
	return lists.Map(findings, func(finding report.Finding) string { return finding.ID })
}

func TestKueueIsFoundWhereverItRuns(t *testing.T) {
	const image = "registry.k8s.io/kueue/kueue:v0.17.8"
	labels := map[string]string{"app.kubernetes.io/name": "kueue", "control-plane": "controller-manager"}
	for name, tc := range map[string]struct {
		objects            []runtime.Object
		forbidden, release string
		hasConfig          bool
		warnings           []string
	}{
		"by its image":          {objects: kueueIn("batch", image, nil), release: "v0.17.8", hasConfig: true},
		"a vendor's tag":        {objects: kueueIn("batch", "mirror:5000/kueue:0.18.1-gke.2@sha256:ab", nil), release: "v0.18.1", hasConfig: true},
		"only a digest":         {objects: kueueIn("batch", "mirror:5000/kueue/kueue-rhel9@sha256:ab", nil), hasConfig: true},
		"by its labels":         {objects: kueueIn("batch", "mirror/queueing:v0.16.0", labels), release: "v0.16.0", hasConfig: true},
		"beside its operator":   {objects: slices.Concat(kueueIn("a", "kueue/kueue-operator:v1.0.0", nil), kueueIn("b", image, nil)), release: "v0.17.8", hasConfig: true},
		"twice":                 {objects: slices.Concat(kueueIn("a", image, nil), kueueIn("b", image, nil)), release: "v0.17.8", hasConfig: true, warnings: []string{"second-kueue/b/queues"}},
		"nowhere":               {warnings: []string{"kueue-not-found"}},
		"no right to the file":  {objects: kueueIn("batch", image, nil), forbidden: "configmaps", release: "v0.17.8"},
		"no right to find it":   {objects: kueueIn("batch", image, nil), forbidden: "deployments", warnings: []string{"kueue-not-found"}},
		"only the usual places": {objects: kueueIn("kueue-system", image, nil), forbidden: "deployments", hasConfig: true, warnings: []string{"kueue-not-found"}},
	} {
		t.Run(name, func(t *testing.T) {
			client := fake.NewClientset(tc.objects...)
			forbid(&client.Fake, tc.forbidden)
			var found check.Findings
			installed, err := findKueue(t.Context(), client, "kueue-system", &found)
			require.NoError(t, err)
			assert.Equal(t, tc.release, installed.Release)
			assert.Equal(t, tc.hasConfig, installed.config["manageJobsWithoutQueueName"] == true)
			assert.Equal(t, tc.hasConfig, installed.unread == nil)
			assert.Equal(t, tc.warnings, idsOf(found.Warnings))
		})
	}
}

// oldCluster serves the kinds of its objects, each in only that version.
func oldCluster(t *testing.T) (*kube.Client, *dynamicfake.FakeDynamicClient) {
	t.Helper()
	queue := func(name, reason, message string) string {
		return fmt.Sprintf(`{apiVersion: kueue.x-k8s.io/v1beta1, kind: ClusterQueue, metadata: {name: %s},
			status: {conditions: [{type: Active, status: "False", reason: %s, message: %q}]}}`, name, reason, message)
	}
	mapper, lists := meta.NewDefaultRESTMapper(nil), map[schema.GroupVersionResource]string{}
	var objects []runtime.Object
	for _, object := range testkit.Objects(t,
		queue("c", "AdmissionCheckInactive", "Can't admit new workloads: references inactive AdmissionCheck(s): a."),
		queue("held", "Stopped", "Can't admit new workloads: is stopped."),
		queue("held-and-broken", "Stopped", "Can't admit new workloads: is stopped, references inactive AdmissionCheck(s): a."),
		`{apiVersion: kueue.x-k8s.io/v1beta1, kind: LocalQueue, metadata: {name: q, namespace: a}}`,
		`{apiVersion: kueue.x-k8s.io/v1alpha1, kind: Cohort, metadata: {name: child}, spec: {parent: root}}`,
		`{apiVersion: kueue.x-k8s.io/v1alpha1, kind: Topology, metadata: {name: racks}}`,
		`{apiVersion: kueue.x-k8s.io/v1beta1, kind: ProvisioningRequestConfig, metadata: {name: p}}`,
		`{apiVersion: resource.k8s.io/v1beta1, kind: DeviceClass, metadata: {name: gpu}}`,
		`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}}`,
		`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: system-node-critical}}`,
		`{apiVersion: v1, kind: Namespace, metadata: {name: a}}`,
		`{apiVersion: v1, kind: ResourceQuota, metadata: {name: budget, namespace: a}}`,
		`{apiVersion: v1, kind: LimitRange, metadata: {name: limits, namespace: unrelated}}`,
	) {
		kind, scope := object.GroupVersionKind(), meta.RESTScopeRoot
		if object.GetNamespace() != "" {
			scope = meta.RESTScopeNamespace
		}
		mapper.Add(kind, scope)
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		lists[resource], objects = kind.Kind+"List", append(objects, object)
	}
	dynamic := dynamicfake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), lists, objects...)
	typed := fake.NewClientset(kueueIn("batch", "kueue:v0.12.3", nil, "--feature-gates=A=true, B=false")...)
	return &kube.Client{Interface: typed, Dynamic: dynamic, Mapper: mapper}, dynamic
}

func namesAndVersions(documents []*yamlfile.Node) (names []string) {
	for _, d := range documents {
		_, version, _ := strings.Cut(d.Get("apiVersion").Text(), "/")
		names = append(names, strings.Join(strings.Fields(d.Get("kind").Text()+" "+d.Get("metadata", "name").Text()+" "+version), " "))
	}
	return names
}

func TestReadLiveTakesAllOfAnOldCluster(t *testing.T) {
	client, dynamic := oldCluster(t)
	forbid(&dynamic.Fake, "provisioningrequestconfigs")
	settings := profile.Default()
	settings.Components["kueue"] = profile.Component{Release: profile.Release{Version: "v0.19.2"}}
	live, err := Kueue{}.ReadLive(t.Context(), client, nil, true, settings)
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{
		"ClusterQueue c v1beta1", "ClusterQueue held v1beta1", "ClusterQueue held-and-broken v1beta1", "LocalQueue q v1beta1", "Cohort child v1beta1",
		"Topology racks v1beta1", "DeviceClass gpu v1", "PriorityClass high v1", "Namespace a", "ResourceQuota budget", "Configuration v1beta2",
	}, namesAndVersions(live.Documents))

	result := unmeasured(live.Documents, settings)
	assert.Equal(t, "root", result.Find("Cohort", "child").Get("spec", "parentName").Text())
	require.NotNil(t, result.kueueConfig)
	assert.Equal(t, "{A: true, B: false}", diff.Of(result.kueueConfig.Get("featureGates"), check.WholeCluster).String())
	assert.Equal(t, "batch", result.kueueConfig.Get("namespace").Text())

	result.Findings = check.Findings{}
	result.AddLive(live, "Kueue", "v0.19.2")
	assert.Equal(t, []string{"inactive-in-cluster/c", "inactive-in-cluster/held-and-broken"}, idsOf(result.Problems))
	require.Equal(t, []string{"kind-not-read/ProvisioningRequestConfig", "other-release"}, idsOf(result.Warnings))
	assert.Regexp(t, `v0\.12\.3.*v0\.19\.2`, result.Warnings[1].Text)

	forbid(&dynamic.Fake, "cohorts")
	_, err = Kueue{}.ReadLive(t.Context(), client, nil, true, settings)
	assert.ErrorContains(t, err, "cohorts is forbidden", "without them the quotas would be wrong")
}

func TestReadLiveOnlyFillsTheGapsOfFiles(t *testing.T) {
	client, _ := oldCluster(t)
	files := sideOf(t, "file", queueWithSpec("v1beta2", "")+`---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: own, namespace: a}, spec: {clusterQueue: c}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1}`, "")
	live, err := Kueue{}.ReadLive(t.Context(), client, files.Documents, false, profile.Default())
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{
		"ClusterQueue c v1beta2", "LocalQueue own v1beta2", "PriorityClass high v1", "DeviceClass gpu v1", "Namespace a", "ResourceQuota budget", "Configuration v1beta2",
	}, namesAndVersions(live.Documents))
	assert.Empty(t, live.Problems, "the files may be the fix")
	assert.Equal(t, []string{"inactive-in-cluster/c"}, idsOf(live.Warnings))

	without, err := Kueue{}.ReadLive(t.Context(), client, files.Documents[:2], false, profile.Default())
	require.NoError(t, err)
	change := check.Compare(check.Side{Documents: live.Documents, Result: files.Result}, check.Side{Documents: without.Documents, Result: files.Result})
	assert.Equal(t, []string{"PriorityClass high||{value: 1}|"}, changedFields(change), "the cluster's copy must not hide a removal")
}

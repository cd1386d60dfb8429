// Package features has the features with which the project tests its Go API. Most of them are meant to fail.
package features

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/seatrial-k8s/seatrial/e2e"
)

var suite e2e.Suite

func TestMain(m *testing.M)      { suite.Main(m) }
func TestScenarios(t *testing.T) { suite.Run(t) }

// shared is a namespace that no feature creates. Its ServiceAccount "default" stands for another user's object.
const shared = "default"

var (
	get, list, create = metav1.GetOptions{}, metav1.ListOptions{}, metav1.CreateOptions{}
	web               = map[string]string{"app": "web"}
	sleeper           = corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "busybox", Command: []string{"sleep", "3600"}}}}
)

func clientOf(t *e2e.T) kubernetes.Interface { return kubernetes.NewForConfigOrDie(t.Config()) }

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

// succeeds returns a function that takes the results of a request, and demands that there is no error.
func succeeds(t *e2e.T) func(any, error) {
	return func(_ any, err error) { require.NoError(t, err) }
}

func podsIn(t *e2e.T, namespace, selector string) []corev1.Pod {
	pods, err := clientOf(t).CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{LabelSelector: selector})
	require.NoError(t, err)
	return pods.Items
}

func deployment(name string, labels map[string]string) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: named(name), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: sleeper},
	}}
}

// add adds a feature with one step.
func add(name string, feature e2e.Feature, run func(t *e2e.T, c kubernetes.Interface)) {
	feature.Name = "go/" + name
	feature.Assess = append([]e2e.Step{{Name: "first", Run: func(t *e2e.T) { run(t, clientOf(t)) }}}, feature.Assess...)
	suite.Features = append(suite.Features, feature)
}

// These features pass.
func init() {
	add("writes", e2e.Feature{}, func(t *e2e.T, c kubernetes.Interface) {
		ctx, maps := t.Context(), c.CoreV1().ConfigMaps(t.Namespace())
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				_, err := maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "many-", Labels: web}}, create)
				assert.NoError(t, err)
			})
		}
		group.Wait()
		succeeds(t)(maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("one")}, create))
		_, err := maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("one")}, create)
		assert.True(t, apierrors.IsAlreadyExists(err), err)
		_, err = maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("NOT VALID")}, create)
		assert.True(t, apierrors.IsInvalid(err), err)
		replaced, err := maps.Update(ctx, &corev1.ConfigMap{ObjectMeta: named("one")}, metav1.UpdateOptions{})
		require.NoError(t, err)
		assert.Equal(t, t.ID(), replaced.Labels["seatrial.test/scenario"])
		require.NoError(t, maps.Delete(ctx, "one", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}))
		succeeds(t)(maps.Patch(ctx, "one", types.JSONPatchType, []byte(`[{"op": "add", "path": "/data", "value": {"a": "b"}}]`), metav1.PatchOptions{}))

		for _, want := range []int{4, 0} {
			found, err := maps.List(ctx, metav1.ListOptions{LabelSelector: "app=web"})
			require.NoError(t, err)
			assert.Len(t, found.Items, want)
			require.NoError(t, maps.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "app=web"}))
		}
		require.NoError(t, maps.Delete(ctx, "one", metav1.DeleteOptions{}))
		assert.True(t, apierrors.IsNotFound(maps.Delete(ctx, "one", metav1.DeleteOptions{})))
	})
	add("subresources", e2e.Feature{}, func(t *e2e.T, c kubernetes.Interface) {
		ctx, deployments := t.Context(), c.AppsV1().Deployments(t.Namespace())
		succeeds(t)(deployments.Create(ctx, deployment("web", web), create))
		require.NoError(t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			scale, err := deployments.GetScale(ctx, "web", get)
			require.NoError(t, err)
			scale.Spec.Replicas = 2
			_, err = deployments.UpdateScale(ctx, "web", scale, metav1.UpdateOptions{})
			return err
		}))
		t.Wait(0, func(t *e2e.T) { assert.Len(t, podsIn(t, t.Namespace(), ""), 2) })
		t.Wait(0, func(t *e2e.T) {
			events, err := c.CoreV1().Events(t.Namespace()).List(ctx, metav1.ListOptions{FieldSelector: "reason=ScalingReplicaSet"})
			require.NoError(t, err)
			assert.NotEmpty(t, events.Items)
		})
		evicted := podsIn(t, t.Namespace(), "")[0].Name
		eviction := &policyv1.Eviction{ObjectMeta: named(evicted), DeleteOptions: &metav1.DeleteOptions{GracePeriodSeconds: new(int64)}}
		require.NoError(t, c.CoreV1().Pods(t.Namespace()).EvictV1(ctx, eviction))
		t.Wait(0, func(t *e2e.T) {
			pods := podsIn(t, t.Namespace(), "")
			require.Len(t, pods, 2)
			assert.NotContains(t, []string{pods[0].Name, pods[1].Name}, evicted)
		})
	})
	add("leaves-objects", e2e.Feature{Exclusive: true}, func(t *e2e.T, c kubernetes.Interface) {
		ctx := t.Context()
		succeeds(t)(c.RbacV1().ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: named("left")}, metav1.CreateOptions{FieldManager: "mine"}))
		succeeds(t)(c.RbacV1().ClusterRoles().Patch(ctx, "left", types.MergePatchType, []byte(`{"metadata": {"labels": null}}`), metav1.PatchOptions{}))
		role, err := c.RbacV1().ClusterRoles().Get(ctx, "left", get)
		require.NoError(t, err)
		assert.Contains(t, role.Labels, "seatrial.test/run")
		for range 2 {
			succeeds(t)(c.CoreV1().ConfigMaps(shared).Apply(ctx, corev1apply.ConfigMap("left", shared), metav1.ApplyOptions{FieldManager: "mine"}))
		}
		succeeds(t)(c.AppsV1().Deployments(shared).Create(ctx, deployment("left", map[string]string{"app": "left"}), create))
		t.Wait(0, func(t *e2e.T) { assert.Len(t, podsIn(t, shared, "app=left"), 1) })
	})
	add("an-hour", e2e.Feature{Labels: map[string]string{"clock": "virtual"}}, func(t *e2e.T, c kubernetes.Interface) {
		pod := &corev1.Pod{ObjectMeta: named("p"), Spec: sleeper}
		pod.Spec.RestartPolicy = corev1.RestartPolicyNever
		succeeds(t)(c.CoreV1().Pods(t.Namespace()).Create(t.Context(), pod, create))
		hasPhase := func(phase corev1.PodPhase) func(*e2e.T) {
			return func(t *e2e.T) { assert.Equal(t, phase, podsIn(t, t.Namespace(), "")[0].Status.Phase) }
		}
		t.Wait(0, hasPhase(corev1.PodRunning))
		t.Hold(59*time.Minute, hasPhase(corev1.PodRunning))
		t.Wait(2*time.Minute, hasPhase(corev1.PodSucceeded))
	})
}

// These features fail, or are skipped.
func init() {
	add("assertion", e2e.Feature{
		Assess:   []e2e.Step{{Name: "second", Run: func(t *e2e.T) { t.Errorf("the second step ran") }}},
		Teardown: func(t *e2e.T) { t.Errorf("the teardown saw %d pods", len(podsIn(t, t.Namespace(), ""))) },
	}, func(t *e2e.T, c kubernetes.Interface) {
		password := strings.Repeat("sesame", 2)
		secret := &corev1.Secret{ObjectMeta: named("s"), StringData: map[string]string{"password": password}}
		succeeds(t)(c.CoreV1().Secrets(t.Namespace()).Create(t.Context(), secret, create))
		assert.Equal(t, "open", password)
	})
	add("timeout", e2e.Feature{}, func(t *e2e.T, _ kubernetes.Interface) {
		t.Wait(time.Second, func(t *e2e.T) { assert.NotEmpty(t, podsIn(t, t.Namespace(), "")) })
	})
	add("broken-hold", e2e.Feature{}, func(t *e2e.T, c kubernetes.Interface) {
		succeeds(t)(c.AppsV1().Deployments(t.Namespace()).Create(t.Context(), deployment("web", web), create))
		t.Hold(time.Minute, func(t *e2e.T) { assert.Zero(t, len(podsIn(t, t.Namespace(), ""))) })
	})
	add("outer-t", e2e.Feature{}, func(t *e2e.T, _ kubernetes.Interface) {
		t.Wait(0, func(*e2e.T) { require.Fail(t, "failed the outer t") })
	})
	var assertOfSetup *assert.Assertions
	add("t-of-setup", e2e.Feature{Setup: func(t *e2e.T) { assertOfSetup = assert.New(t) }}, func(t *e2e.T, _ kubernetes.Interface) {
		assertOfSetup.NotEmpty(podsIn(t, t.Namespace(), ""))
	})
	add("short-hold", e2e.Feature{}, func(t *e2e.T, _ kubernetes.Interface) { t.Hold(60, func(*e2e.T) {}) })
	add("nested-wait", e2e.Feature{}, func(t *e2e.T, _ kubernetes.Interface) { t.Wait(0, func(t *e2e.T) { t.Hold(0, func(*e2e.T) {}) }) })
	add("panic", e2e.Feature{}, func(*e2e.T, kubernetes.Interface) { panic("boom") })
	add("no-request", e2e.Feature{Setup: func(t *e2e.T) { podsIn(t, t.Namespace(), "") }}, func(*e2e.T, kubernetes.Interface) {})
	add("skip", e2e.Feature{}, func(t *e2e.T, _ kubernetes.Interface) { t.Skipf("needs %s", "a GPU") })
	add("undeclared-restart", e2e.Feature{}, func(t *e2e.T, _ kubernetes.Interface) { t.Restart("kueue") })
	add("restart", e2e.Feature{Disruptive: true}, func(t *e2e.T, _ kubernetes.Interface) { t.Restart("kueue") })
}

// These features ignore the error of a write that must be refused.
func init() {
	alone := e2e.Feature{Exclusive: true}
	add("fixed-name", e2e.Feature{}, func(t *e2e.T, c kubernetes.Interface) {
		_, _ = c.SchedulingV1().PriorityClasses().Create(t.Context(), &schedulingv1.PriorityClass{ObjectMeta: named("left")}, create)
	})
	add("shared-namespace", e2e.Feature{}, func(t *e2e.T, c kubernetes.Interface) {
		_, _ = c.CoreV1().ConfigMaps(shared).Create(t.Context(), &corev1.ConfigMap{ObjectMeta: named("left")}, create)
	})
	add("delete-theirs", alone, func(t *e2e.T, c kubernetes.Interface) {
		_ = c.CoreV1().ServiceAccounts(shared).Delete(t.Context(), "default", metav1.DeleteOptions{})
	})
	add("delete-all-theirs", alone, func(t *e2e.T, c kubernetes.Interface) {
		_ = c.CoreV1().ServiceAccounts(shared).DeleteCollection(t.Context(), metav1.DeleteOptions{}, list)
	})
	add("apply-theirs", alone, func(t *e2e.T, c kubernetes.Interface) {
		account := corev1apply.ServiceAccount("default", shared).WithLabels(web)
		_, _ = c.CoreV1().ServiceAccounts(shared).Apply(t.Context(), account, metav1.ApplyOptions{FieldManager: "mine"})
	})
	add("delete-theirs-in-teardown", e2e.Feature{Teardown: func(t *e2e.T) {
		_ = clientOf(t).CoreV1().ServiceAccounts(shared).Delete(t.Context(), "default", metav1.DeleteOptions{})
	}}, func(t *e2e.T, _ kubernetes.Interface) { podsIn(t, t.Namespace(), "") })
	add("false-dry-run", alone, func(t *e2e.T, c kubernetes.Interface) {
		// The API server ignores the parameter, because the request has a body.
		c.CoreV1().RESTClient().Delete().Namespace(shared).Resource("serviceaccounts").Name("default").Param("dryRun", "All").Body(&metav1.DeleteOptions{}).Do(t.Context())
	})
	add("orphans", alone, func(t *e2e.T, c kubernetes.Interface) {
		deployments := c.AppsV1().Deployments(shared)
		succeeds(t)(deployments.Create(t.Context(), deployment("left", map[string]string{"app": "left"}), create))
		_ = deployments.Delete(t.Context(), "left", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)})
	})
	for name, change := range map[string]func(*rest.Config){
		"other-transport": func(config *rest.Config) { config.WrapTransport = nil }, "other-token": func(config *rest.Config) { config.BearerToken = "mine" },
	} {
		add(name, e2e.Feature{}, func(t *e2e.T, _ kubernetes.Interface) {
			config := t.Config()
			change(config)
			_, _ = kubernetes.NewForConfigOrDie(config).RbacV1().ClusterRoles().Create(t.Context(), &rbacv1.ClusterRole{ObjectMeta: named(t.ID())}, create)
		})
	}
	add("watch", e2e.Feature{}, func(t *e2e.T, c kubernetes.Interface) { _, _ = c.CoreV1().Pods(t.Namespace()).Watch(t.Context(), list) })
	// On an existing cluster, the shared namespace has another user's pod with the label app=web.
	add("adopt-theirs", e2e.Feature{Exclusive: true, Labels: map[string]string{"clock": "wall"}}, func(t *e2e.T, c kubernetes.Interface) {
		controllers := c.CoreV1().ReplicationControllers(shared)
		template := &corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": t.ID()}}, Spec: sleeper}
		succeeds(t)(controllers.Create(t.Context(), &corev1.ReplicationController{ObjectMeta: named("left"), Spec: corev1.ReplicationControllerSpec{Template: template}}, create))
		patch := fmt.Sprintf(`{"spec": {"selector": %[1]s, "template": {"metadata": {"labels": %[1]s}}}}`, `{"app": "web"}`)
		_, _ = controllers.Patch(t.Context(), "left", types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	})
	add("bind-theirs", e2e.Feature{Exclusive: true, Labels: map[string]string{"clock": "wall"}}, func(t *e2e.T, c kubernetes.Interface) {
		binding := &corev1.Binding{ObjectMeta: named("web"), Target: corev1.ObjectReference{Name: "a-node"}}
		c.CoreV1().RESTClient().Post().Namespace(shared).Resource("bindings").Body(binding).Do(t.Context())
	})
	add("unmodelled", e2e.Feature{Labels: map[string]string{"clock": "virtual"}}, func(t *e2e.T, c kubernetes.Interface) {
		_, _ = c.DiscoveryV1().EndpointSlices(t.Namespace()).List(t.Context(), list)
	})
}

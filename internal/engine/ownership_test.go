package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial-k8s/seatrial/internal/engine/observe"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

// deploymentController gives each Deployment a ReplicaSet, which nobody watches, a pod and an event about the pod.
func deploymentController(f *fakeSandbox) {
	f.add(kube.Event, "team", "theirs", f.add(kube.Pod, "team", "theirs", f.add(replicaSetKind, "team", "theirs")))
	f.controller = func(created *kube.Object) {
		if created.GroupVersionKind() == kube.Deployment {
			f.add(kube.Event, "team", "ours", f.add(kube.Pod, "team", "ours", f.add(replicaSetKind, "team", "ours", created)))
		}
	}
}

func TestOwnershipInAnotherNamespace(t *testing.T) {
	const apply = "apply: {DEPLOYMENT, metadata: {name: d, namespace: team}}\n"
	runRows(t, map[string]row{
		"patterns select the dependents and their events": {
			prepare: deploymentController,
			steps: apply + `{expect: {POD, metadata: {namespace: team}}, check: self.metadata.name == 'ours'}
				{expect: {apiVersion: v1, kind: Event, metadata: {namespace: team}}, check: self.metadata.name == 'ours'}`,
		},
		"no namespace means the scenario's own": {prepare: deploymentController, steps: apply + "expect: {POD}", failure: "there is no Pod of this scenario"},
		"dependents can be changed": {
			prepare: deploymentController,
			steps:   apply + "patch: {POD, metadata: {namespace: team}, spec: {nodeName: node}}\ndelete: {POD, metadata: {namespace: team}}\nCHECK",
			verify:  wantCalls([]string{"delete Pod"}, "delete Pod team/ours"),
		},
		"invariants judge them": {
			prepare: deploymentController, header: `invariants: ["size(objects('v1', 'Pod')) == 0"]`, steps: apply, failure: "over Pod ours",
		},
		"evidence has them": {
			prepare: func(f *fakeSandbox) {
				deploymentController(f)
				f.options.Artifacts = f.t.TempDir()
			},
			steps: apply + "expect: {JOB}", failure: "\nevidence: ",
			verify: func(t *testing.T, f *fakeSandbox, result report.Scenario) {
				for _, file := range []string{"pod.yaml", "event.yaml"} {
					data, err := os.ReadFile(filepath.Join(f.options.Artifacts, result.Evidence, "objects", file))
					require.NoError(t, err)
					assert.Contains(t, string(data), "name: ours")
					assert.NotContains(t, string(data), "theirs")
				}
			},
		},
		"teardown removes them and nothing else": {
			prepare: deploymentController, steps: apply + "CHECK",
			verify: wantCalls([]string{"delete", "await removal"},
				"delete Deployment team/d", "delete Namespace seatrial-run-1", "await removal of Deployment d",
				"delete Pod team/ours", "delete ReplicaSet team/ours", "await removal of Pod ours, ReplicaSet ours", "delete Event team/ours"),
		},
		"teardown leaves what has another owner too": {
			prepare: func(f *fakeSandbox) {
				theirs := f.add(kube.Job, "team", "theirs")
				f.controller = func(created *kube.Object) {
					if created.GroupVersionKind() == kube.Deployment {
						f.add(kube.Pod, "team", "shared", created, theirs)
					}
				}
			},
			steps: apply + "expect: {POD, metadata: {namespace: team}}", verify: wantCalls([]string{"delete Pod"}),
		},
		"teardown removes a cluster-wide dependent": {
			prepare: func(f *fakeSandbox) {
				f.controller = func(created *kube.Object) {
					if created.GetName() == "parent" {
						f.add(queueKind, "", "child", created)
					}
				}
			},
			steps:  "apply: {QUEUE, metadata: {name: parent}}\n{expect: {QUEUE}, count: 2}",
			verify: wantCalls([]string{"delete Queue"}, "delete Queue parent", "delete Queue child"),
		},
		"a namespace that is only named may hide other kinds": {
			prepare: func(f *fakeSandbox) {
				f.add(kube.ConfigMap, "team", "a")
				f.errors["sync Pod team"] = apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("no rights"))
			},
			steps: "{expect: {POD}, count: 0, neverExists: true}\nexpect: {MAP, metadata: {name: a, namespace: team}}",
		},
	})
}

// openSession returns a session that has created nothing yet.
func openSession(f *fakeSandbox) *Session {
	s, err := Open(f.t.Context(), f, Requirements{ID: testID, Namespace: testNamespace}, f.options)
	require.NoError(f.t, err)
	return s
}

func TestOwnershipChains(t *testing.T) {
	remove := func(f *fakeSandbox, object *kube.Object) {
		require.NoError(f.t, f.client.Delete(f.t.Context(), object))
	}
	for name, tc := range map[string]struct {
		// before runs before the pod is seen. The chain is pod, middle, root.
		before func(f *fakeSandbox, c *observe.Cache, middle *kube.Object)
		want   bool
	}{
		"an unwatched middle": {before: func(*fakeSandbox, *observe.Cache, *kube.Object) {}, want: true},
		"a deleted middle that was seen": {want: true, before: func(f *fakeSandbox, c *observe.Cache, middle *kube.Object) {
			remove(f, middle)
			c.OnChange(kube.Change{Object: middle, Deleted: true})
		}},
		"a deleted middle that was never seen": {before: func(f *fakeSandbox, _ *observe.Cache, middle *kube.Object) { remove(f, middle) }},
		"a middle that took the name of the true one": {before: func(f *fakeSandbox, _ *observe.Cache, middle *kube.Object) {
			remove(f, middle)
			f.add(replicaSetKind, "team", "middle", f.get(kube.Deployment, "team", "root"))
		}},
		"a cycle": {before: func(_ *fakeSandbox, c *observe.Cache, middle *kube.Object) {
			middle.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "middle", UID: middle.GetUID()}})
			c.OnChange(kube.Change{Object: middle})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFakeSandbox(t)
			s := openSession(f)
			c, ctx := s.Objects(), s.Context()
			root, err := s.Create(ctx, kube.NewObject(kube.Deployment, "team", "root"))
			require.NoError(t, err)
			middle := f.add(replicaSetKind, "team", "middle", root)
			pod := f.add(kube.Pod, "team", "pod", middle)
			tc.before(f, c, middle)
			c.OnChange(kube.Change{Object: pod})
			require.NoError(t, ctx.Err())
			assert.Equal(t, tc.want, c.Owns(pod))
			assert.Equal(t, tc.want, s.tracker.IsSoleOwner(pod))
		})
	}
}

func TestADependentSeenBeforeItsOwnerIsDeliveredAgain(t *testing.T) {
	f := newFakeSandbox(t)
	s := openSession(f)
	c := s.Objects()
	var owned []bool
	c.Subscribe(nil, func(change kube.Change) { owned = append(owned, c.Owns(change.Object)) })
	job := f.add(kube.Job, "team", "job")
	c.OnChange(kube.Change{Object: f.add(kube.Pod, "team", "pod", job)})
	require.True(t, s.tracker.AfterCreate(job))
	c.OnOwnershipChange()
	assert.Equal(t, []bool{false, true}, owned)
}

func TestEachOwnerIsReadOnce(t *testing.T) {
	f := newFakeSandbox(t)
	c := openSession(f).Objects()
	job := f.add(kube.Job, "team", "job")
	pods := []*kube.Object{f.add(kube.Pod, "team", "a", job), f.add(kube.Pod, "team", "b", job)}
	f.dynamic.ClearActions()
	for _, pod := range pods {
		c.OnChange(kube.Change{Object: pod})
	}
	assert.Len(t, f.dynamic.Actions(), 1)
}

func TestAFailedReadOfAnOwnerEndsTheScenario(t *testing.T) {
	f := newFakeSandbox(t)
	s := openSession(f)
	c, ctx := s.Objects(), s.Context()
	f.dynamic.PrependReactor("get", "jobs", func(clienttesting.Action) (bool, apiruntime.Object, error) { return true, nil, errors.New("no route") })
	c.OnChange(kube.Change{Object: f.add(kube.Pod, "team", "pod", f.add(kube.Job, "team", "job"))})
	assert.EqualError(t, context.Cause(ctx), "cannot tell whether Pod team/pod is this scenario's: no route")
}

package engine

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func TestTeardownOfHeldObjects(t *testing.T) {
	const (
		deleteNamespace = "delete Namespace seatrial-run-1"
		awaitNamespace  = "await removal of Namespace seatrial-run-1"
		deleteOwner     = "delete Cluster seatrial-run-1/owner"
		deleteDependent = "delete Cluster seatrial-run-1/dependent"
		deletePod       = "delete Pod seatrial-run-1/owner"
		awaitBoth       = "await removal of Cluster dependent, Cluster owner"
	)
	calls := []string{"delete", "await removal"}
	// withDependent has a controller give the object "owner" a dependent.
	withDependent := func(kind kube.Kind, finalizers ...string) func(*fakeSandbox) {
		return func(f *fakeSandbox) {
			f.controller = func(owner *kube.Object) {
				if owner.GetName() != "owner" {
					return
				}
				dependent := kube.NewObject(kind, testNamespace, "dependent")
				dependent.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())})
				dependent.SetFinalizers(finalizers)
				_, err := f.client.Create(f.t.Context(), dependent)
				require.NoError(f.t, err)
			}
		}
	}
	runRows(t, map[string]row{
		"a custom object with a finalizer goes before its namespace": {
			steps:  "apply: {CLUSTER, metadata: {name: owner, finalizers: [example.com/hold]}}\nCHECK",
			verify: wantCalls(calls, deleteOwner, "await removal of Cluster owner", deleteNamespace, deleteOwner, "await removal of Cluster owner", awaitNamespace),
		},
		"so does one whose dependent has a finalizer": {
			steps:   "apply: {CLUSTER, metadata: {name: owner}}\nexpect: {CLUSTER, metadata: {name: dependent}}",
			prepare: withDependent(clusterKind, "example.com/hold"),
			verify:  wantCalls(calls, deleteOwner, "await removal of Cluster dependent", deleteNamespace, deleteDependent, awaitBoth, awaitNamespace),
		},
		"one that nothing holds goes after its namespace is closed": {
			steps:   "apply: {CLUSTER, metadata: {name: owner}}\nexpect: {CLUSTER, metadata: {name: dependent}}",
			prepare: withDependent(clusterKind), verify: wantCalls(calls, deleteNamespace, deleteDependent, deleteOwner, awaitBoth),
		},
		"what a held pod owns is deleted": {
			steps:   "apply: {POD, metadata: {name: owner, finalizers: [example.com/hold]}}\nexpect: {POD, metadata: {name: owner}}",
			prepare: withDependent(clusterKind),
			verify:  wantCalls(calls, deleteNamespace, deletePod, deleteDependent, "await removal of Pod owner", awaitNamespace),
		},
		"the finalizer of the Job controller does not count": {
			steps:   "apply: {POD, metadata: {name: owner, finalizers: [batch.kubernetes.io/job-tracking]}}\nexpect: {POD, metadata: {name: owner}}",
			prepare: withDependent(clusterKind), verify: wantCalls(calls, deleteNamespace, deletePod, "await removal of Pod owner", awaitNamespace),
		},
	})
}

// withUnseen puts an object into the scenario's namespace that no step watches.
func withUnseen(kind kube.Kind, name string, finalizers ...string) func(*fakeSandbox) {
	return func(f *fakeSandbox) {
		object := kube.NewObject(kind, testNamespace, name)
		object.SetFinalizers(finalizers)
		require.NoError(f.t, f.dynamic.Tracker().Create(resourceOf(kind), object, testNamespace))
	}
}

func TestTeardownWaitsForANamespaceOnlyIfSomethingCouldHoldIt(t *testing.T) {
	const steps = "apply: {POD, metadata: {name: p}}\nexpect: {POD, metadata: {name: p}}"
	calls := []string{"await removal", "leave"}
	// The turn ends first, because the rest cannot affect the next scenario.
	waits, skips := wantCalls(calls, "await removal of Pod p", "leave", "await removal of Namespace seatrial-run-1"), wantCalls(calls, "await removal of Pod p", "leave")
	runRows(t, map[string]row{
		"it is empty":                     {steps: steps, verify: skips},
		"it has its default account":      {steps: steps, prepare: withUnseen(kube.ServiceAccount, "default"), verify: skips},
		"it has an event":                 {steps: steps, prepare: withUnseen(kube.Event, "e"), verify: skips},
		"that account has a finalizer":    {steps: steps, prepare: withUnseen(kube.ServiceAccount, "default", "example.com/hold"), verify: waits},
		"it has an object that is unseen": {steps: steps, prepare: withUnseen(kube.Secret, "s"), verify: waits},
		"a kind cannot be listed": {steps: steps, verify: waits, prepare: func(f *fakeSandbox) {
			f.dynamic.PrependReactor("list", "secrets", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, errors.New("forbidden") })
		}},
	})
}

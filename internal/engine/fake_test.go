package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

const (
	testID        = "run-1"
	testNamespace = "seatrial-run-1"
)

var (
	replicaSetKind = kube.KindOf("apps/v1", "ReplicaSet")
	queueKind      = kube.KindOf("example.com/v1", "Queue")
	clusterKind    = kube.KindOf("example.com/v1", "Cluster")
	// servedKinds says whether each kind of the fake cluster is namespaced.
	servedKinds = map[kube.Kind]bool{
		kube.Pod: true, kube.ConfigMap: true, kube.Secret: true, kube.Event: true, kube.ServiceAccount: true, kube.Job: true,
		kube.Deployment: true, replicaSetKind: true, clusterKind: true, kube.Namespace: false, queueKind: false,
	}
)

// fakeSandbox is a cluster and its only sandbox. It delivers changes when the engine syncs, settles or waits.
type fakeSandbox struct {
	t         *testing.T
	client    *kube.Client
	clientset *fake.Clientset
	dynamic   *dynamicfake.FakeDynamicClient
	options   Options
	info      report.Cluster

	// controller reacts to each object that is created.
	controller func(created *kube.Object)
	// later has what happens during waits, one entry each second.
	later []func()
	// beforeSync runs at the start of each Sync.
	beforeSync func(kube.Scope)
	// errors has the results of calls, by their entry in calls.
	errors    map[string]error
	unordered bool

	requirements Requirements
	calls        []string
	followed     sets.Set[kube.Scope]
	pending      []kube.Change
	created      []*kube.Object
	now          time.Time
	version      int
}

func newFakeSandbox(t *testing.T) *fakeSandbox {
	f := &fakeSandbox{t: t, clientset: fake.NewClientset(), errors: map[string]error{}, followed: sets.New[kube.Scope]()}
	mapper := meta.NewDefaultRESTMapper(nil)
	listKinds := map[schema.GroupVersionResource]string{}
	resources := map[string][]metav1.APIResource{}
	for kind, namespaced := range servedKinds {
		scope := meta.RESTScopeRoot
		if namespaced {
			scope = meta.RESTScopeNamespace
		}
		mapper.Add(kind, scope)
		resource := resourceOf(kind)
		listKinds[resource] = kind.Kind + "List"
		version := kind.GroupVersion().String()
		resources[version] = append(resources[version], metav1.APIResource{
			Name: resource.Resource, Kind: kind.Kind, Namespaced: namespaced, Verbs: []string{"list", "delete"},
		})
	}
	for version, list := range resources {
		f.clientset.Resources = append(f.clientset.Resources, &metav1.APIResourceList{GroupVersion: version, APIResources: list})
	}
	f.dynamic = dynamicfake.NewSimpleDynamicClientWithCustomListKinds(apiruntime.NewScheme(), listKinds)
	f.dynamic.PrependReactor("*", "*", f.react)
	f.client = &kube.Client{Interface: f.clientset, Dynamic: f.dynamic, Mapper: mapper}
	f.options = Options{RunID: "run", Profile: profile.Default(), Components: component.Set{Components: []*component.Component{
		{File: component.File{Name: "queue", Settings: map[string]component.Setting{"workers": {Default: int64(1)}}}},
		{File: component.File{Name: "ledger", RestartAfterUse: true}},
	}}}
	return f
}

func resourceOf(kind kube.Kind) schema.GroupVersionResource {
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	return resource
}

// react adds what the fake client lacks: UIDs, resource versions, finalizers and a record of the changes.
func (f *fakeSandbox) react(action clienttesting.Action) (bool, apiruntime.Object, error) {
	tracker := f.dynamic.Tracker()
	switch a := action.(type) {
	case clienttesting.CreateActionImpl:
		object := a.Object.(*kube.Object).DeepCopy()
		if err := f.errors["create "+object.GetName()]; err != nil {
			return true, nil, err
		}
		f.version++
		object.SetUID(types.UID(fmt.Sprint("uid-", f.version)))
		object.SetResourceVersion(strconv.Itoa(f.version))
		if err := tracker.Create(a.Resource, object, a.Namespace); err != nil {
			return true, nil, err
		}
		f.pending = append(f.pending, kube.Change{Object: object})
		f.created = append(f.created, object)
		return true, object.DeepCopy(), nil
	case clienttesting.PatchActionImpl:
		if err := f.errors["patch "+a.Name]; err != nil {
			return true, nil, err
		}
		a.PatchType = types.MergePatchType
		_, patched, err := clienttesting.ObjectReaction(tracker)(a)
		if err == nil {
			f.pending = append(f.pending, kube.Change{Object: patched.(*kube.Object).DeepCopy()})
		}
		return true, patched, err
	case clienttesting.DeleteActionImpl:
		found, err := tracker.Get(a.Resource, a.Namespace, a.Name)
		if err != nil {
			return true, nil, err
		}
		object := found.(*kube.Object)
		f.calls = append(f.calls, "delete "+kube.Describe(object))
		// A namespace stays until someone waits for it.
		if len(object.GetFinalizers()) > 0 || object.GroupVersionKind() == kube.Namespace {
			return true, nil, nil
		}
		f.pending = append(f.pending, kube.Change{Object: object, Deleted: true})
		return true, nil, tracker.Delete(a.Resource, a.Namespace, a.Name)
	}
	return false, nil, nil
}

func (f *fakeSandbox) flush() {
	for len(f.created) > 0 {
		object := f.created[0]
		f.created = f.created[1:]
		if f.controller != nil {
			f.controller(object)
		}
	}
	pending := f.pending
	f.pending = nil
	for _, change := range pending {
		if f.followed.Has(kube.Scope{Kind: change.Object.GroupVersionKind(), Namespace: change.Object.GetNamespace()}) {
			f.requirements.Observer.OnChange(change)
		}
	}
}

func (f *fakeSandbox) call(format string, args ...any) error {
	call := fmt.Sprintf(format, args...)
	f.calls = append(f.calls, call)
	return f.errors[call]
}

// callsTo returns the calls that begin with one of the prefixes.
func (f *fakeSandbox) callsTo(prefixes ...string) (calls []string) {
	for _, call := range f.calls {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(call, prefix) }) {
			calls = append(calls, call)
		}
	}
	return calls
}

func (f *fakeSandbox) Clock() *clock.Virtual                   { return nil }
func (f *fakeSandbox) Info() report.Cluster                    { return f.info }
func (f *fakeSandbox) Namespaced(kind kube.Kind) (bool, error) { return f.client.Namespaced(kind) }

func (f *fakeSandbox) Enter(_ context.Context, requirements Requirements) (Sandbox, error) {
	f.requirements = requirements
	return f, f.errors["enter"]
}

func (f *fakeSandbox) Sync(ctx context.Context, scope kube.Scope) error {
	if f.beforeSync != nil {
		f.beforeSync(scope)
	}
	f.flush()
	scope = scope.WithoutName()
	if err := f.errors["sync "+scope.Kind.Kind+" "+scope.Namespace]; err != nil || f.followed.Has(scope) {
		return err
	}
	f.followed.Insert(scope)
	objects, err := f.client.List(ctx, scope)
	for _, object := range objects {
		f.requirements.Observer.OnChange(kube.Change{Object: object})
	}
	return err
}

func (f *fakeSandbox) Settle(context.Context) error {
	f.flush()
	return f.errors["settle"]
}

func (f *fakeSandbox) Wait(ctx context.Context, limit time.Duration, _ <-chan struct{}, done func() bool) (bool, error) {
	deadline := f.now.Add(limit)
	for ctx.Err() == nil {
		f.flush()
		if done() {
			return true, nil
		}
		if len(f.later) == 0 || !f.now.Before(deadline) {
			f.now = deadline
			return false, nil
		}
		next := f.later[0]
		f.later = f.later[1:]
		f.now = f.now.Add(time.Second)
		next()
	}
	return false, context.Cause(ctx)
}

func (f *fakeSandbox) WaitForRemoval(ctx context.Context, _ time.Duration, objects []*kube.Object) error {
	f.calls = append(f.calls, "await removal of "+kube.ListNames(objects))
	// A deleted namespace goes, and so does what lies in it.
	return f.client.ExplainStuck(ctx, slices.DeleteFunc(slices.Clone(objects), func(o *kube.Object) bool {
		return o.GroupVersionKind() == kube.Namespace || slices.Contains(f.calls, "delete Namespace "+o.GetNamespace())
	}))
}

func (f *fakeSandbox) ChangeNode(_ context.Context, change scenario.NodeChange) error {
	data, err := json.Marshal(change)
	require.NoError(f.t, err)
	return f.call("change node %s", data)
}

func (f *fakeSandbox) WaitForNamespace(_ context.Context, name string) error {
	return f.call("await namespace %s", name)
}
func (f *fakeSandbox) Notify(context.Context, *kube.Client, kube.Scope, chan struct{}) error {
	return nil
}
func (f *fakeSandbox) Client() *kube.Client                           { return f.client }
func (f *fakeSandbox) OrderedChanges() bool                           { return !f.unordered }
func (f *fakeSandbox) Now() time.Time                                 { return f.now }
func (f *fakeSandbox) QuietPeriod() time.Duration                     { return 0 }
func (f *fakeSandbox) TimeoutHint() string                            { return "" }
func (f *fakeSandbox) Nodes(context.Context) ([]capacity.Node, error) { return nil, nil }
func (f *fakeSandbox) RestoreNodes(context.Context) error             { return f.call("restore nodes") }
func (f *fakeSandbox) Controller(name string) Controller              { return fakeController{f, name} }
func (f *fakeSandbox) Logs(context.Context) map[string][]byte         { return nil }
func (f *fakeSandbox) CanAbandon() bool                               { return false }
func (f *fakeSandbox) Leave(context.Context) error                    { return f.call("leave") }

type fakeController struct {
	*fakeSandbox
	name string
}

func (c fakeController) Start(_ context.Context, _ string, settings map[string]any) error {
	return c.call("start %s %v", c.name, settings)
}
func (c fakeController) Stop(_ context.Context, _ string, kill bool) error {
	return c.call("stop %s kill=%t", c.name, kill)
}
func (c fakeController) WaitForStart(context.Context, string) error {
	return c.call("await start of %s", c.name)
}
func (c fakeController) SetReplicas(_ string, replicas int32) error {
	return c.call("scale %s to %d", c.name, replicas)
}
func (c fakeController) DeleteLeader(_ context.Context, _ string, kill bool) (func(context.Context) error, error) {
	return func(context.Context) error { return c.call("await leader of %s", c.name) }, c.call("delete leader of %s kill=%t", c.name, kill)
}
func (c fakeController) WaitForStop(context.Context, string) error {
	return c.call("await stop of %s", c.name)
}
func (c fakeController) Restore(context.Context) error { return c.call("restore %s", c.name) }

// add creates an object as someone else than the scenario. An event is about its first owner.
func (f *fakeSandbox) add(kind kube.Kind, namespace, name string, owners ...*kube.Object) *kube.Object {
	object := kube.NewObject(kind, namespace, name)
	for _, owner := range owners {
		if kind == kube.Event {
			object.Object["involvedObject"] = map[string]any{
				"apiVersion": owner.GetAPIVersion(), "kind": owner.GetKind(), "name": owner.GetName(), "uid": string(owner.GetUID()),
			}
			continue
		}
		reference := metav1.OwnerReference{APIVersion: owner.GetAPIVersion(), Kind: owner.GetKind(), Name: owner.GetName(), UID: owner.GetUID()}
		object.SetOwnerReferences(append(object.GetOwnerReferences(), reference))
	}
	created, err := f.client.Create(f.t.Context(), object)
	require.NoError(f.t, err)
	return created
}

// get returns nil for an object that does not exist.
func (f *fakeSandbox) get(kind kube.Kind, namespace, name string) *kube.Object {
	object, err := f.client.Get(f.t.Context(), kind, namespace, name)
	if apierrors.IsNotFound(err) {
		return nil
	}
	require.NoError(f.t, err)
	return object
}

// setPhase returns a function that sets the phase of the pod "p" in the scenario's namespace.
func (f *fakeSandbox) setPhase(phase string) func() {
	return func() {
		_, err := f.client.Merge(f.t.Context(), kube.NewObject(kube.Pod, testNamespace, "p"), map[string]any{"status": map[string]any{"phase": phase}})
		require.NoError(f.t, err)
	}
}

// shorthands keep the scenarios of the tests short.
var shorthands = strings.NewReplacer(
	"POD", "apiVersion: v1, kind: Pod", "MAP", "apiVersion: v1, kind: ConfigMap", "JOB", "apiVersion: batch/v1, kind: Job",
	"QUEUE", "apiVersion: example.com/v1, kind: Queue", "NAMESPACE", "apiVersion: v1, kind: Namespace",
	"DEPLOYMENT", "apiVersion: apps/v1, kind: Deployment", "CLUSTER", "apiVersion: example.com/v1, kind: Cluster",
	"CHECK", `{expect: {apiVersion: v1, kind: Namespace, metadata: {name: "${{ namespace }}"}}}`, "\t", "",
)

// load makes a run of a scenario. The other files of its folder come as pairs of a name and a text.
func (f *fakeSandbox) load(text string, files ...string) *Run {
	f.t.Helper()
	tree := fstest.MapFS{"s/scenario.yaml": {Data: []byte(shorthands.Replace(text) + "\ndescription: A test.\n")}}
	for file := range slices.Chunk(files, 2) {
		tree["s/"+file[0]] = &fstest.MapFile{Data: []byte(shorthands.Replace(file[1]))}
	}
	loaded, err := scenario.LoadAll(scenario.Root{FS: tree}, scenario.Vocabulary{
		Components: map[string][]string{"queue": nil, "ledger": nil}, CheckSettings: f.options.Components.CheckSettings, Validators: []string{"check"},
	})
	require.NoError(f.t, err)
	return New(loaded[0].Runs()[0], 1, f, f.options)
}

func (f *fakeSandbox) play(text string, files ...string) report.Scenario {
	f.t.Helper()
	return f.load(text, files...).Play(f.t.Context())
}

// row is one case of a table of scenarios.
type row struct {
	// header has the scenario's keys other than steps.
	header string
	// steps has one step on each line.
	steps   string
	prepare func(f *fakeSandbox)
	// failure is part of the reason of a failed assertion, and mistake of any other failure. Without either, the scenario passes.
	failure, mistake string
	verify           func(t *testing.T, f *fakeSandbox, result report.Scenario)
}

func (r row) text() string {
	text := "steps:\n"
	for line := range strings.Lines(strings.TrimSpace(r.steps)) {
		text += "- " + strings.TrimSpace(line) + "\n"
	}
	return text + r.header
}

func runRows(t *testing.T, rows map[string]row) {
	for name, row := range rows {
		t.Run(name, func(t *testing.T) {
			f := newFakeSandbox(t)
			if row.prepare != nil {
				row.prepare(f)
			}
			run := f.load(row.text())
			result := run.Play(t.Context())
			if reason := row.failure + row.mistake; reason == "" {
				assert.Equal(t, report.Passed, result.Status, result.Reason)
			} else {
				assert.Equal(t, report.Failed, result.Status)
				assert.Contains(t, result.Reason, reason)
			}
			assert.Equal(t, row.failure != "", run.FailedAssertion(), result.Reason)
			if row.verify != nil {
				row.verify(t, f, result)
			}
		})
	}
}

// wantCalls verifies the calls that begin with one of the prefixes.
func wantCalls(prefixes []string, want ...string) func(*testing.T, *fakeSandbox, report.Scenario) {
	return func(t *testing.T, f *fakeSandbox, _ report.Scenario) { assert.Equal(t, want, f.callsTo(prefixes...)) }
}

func failCall(call string, err error) func(*fakeSandbox) {
	return func(f *fakeSandbox) { f.errors[call] = err }
}

func addPods(names ...string) func(*fakeSandbox) {
	return func(f *fakeSandbox) {
		for _, name := range names {
			f.add(kube.Pod, testNamespace, name)
		}
	}
}

// withPhases adds the pod p, which goes through one phase each second.
func withPhases(first string, later ...string) func(*fakeSandbox) {
	return func(f *fakeSandbox) {
		f.add(kube.Pod, testNamespace, "p")
		f.setPhase(first)()
		for _, phase := range later {
			f.later = append(f.later, f.setPhase(phase))
		}
	}
}

var errDenied = apierrors.NewBadRequest(`admission webhook "w" denied the request: too big`)

// Package evidence records what happened in a scenario: its timeline, the summary for golden files, and the objects and logs of a failure.
package evidence

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

// collectTimeout limits the collection of evidence, because teardown has to wait for it.
const collectTimeout = 20 * time.Second

// Source is the cluster from which evidence is collected.
type Source interface {
	Client() *kube.Client
	Sync(ctx context.Context, scope kube.Scope) error
	// Logs returns the components' logs by file name.
	Logs(ctx context.Context) map[string][]byte
}

// Ownership knows the scenario's objects. own.Tracker implements it.
type Ownership interface {
	Resolve(ctx context.Context, object *kube.Object) error
	Observe(object *kube.Object) (changed bool)
	Owns(object *kube.Object) bool
	Manifests() []*kube.Object
}

// Watches knows what the scenario has looked at. observe.Watches implements it.
type Watches interface {
	Scopes(kinds ...kube.Kind) []kube.Scope
	Namespaces() []string
}

// Collector saves objects and logs, without secrets, in the scenario's folder under the artifacts.
type Collector struct {
	// Artifacts is the folder of the whole run. If it is empty, nothing is saved.
	Artifacts string
	// ID and Name are the scenario's.
	ID, Name  string
	Source    Source
	Ownership Ownership
	Watches   Watches
	Secrets   *redact.Secrets
	// PodLogs is set if the cluster runs containers.
	PodLogs bool

	saved atomic.Bool
}

// Explain saves the evidence of a failure. It returns the failure's message, followed by the conditions, events and logs that may explain it.
func (c *Collector) Explain(ctx context.Context, cause error) string {
	text := cause.Error()
	if c.Artifacts == "" {
		return text
	}
	ctx, cancel := context.WithTimeout(ctx, collectTimeout)
	defer cancel()
	objects, errs := c.gather(ctx)
	if failure, ok := errors.AsType[*hook.Failure](cause); ok {
		related := c.relatedTo(ctx, failure.Objects, objects)
		c.include(objects, related)
		text += explainingConditions(related) + recentEvents(objects[kube.Event], related)
		if c.PodLogs {
			text += c.logTails(ctx, related)
		}
	}
	for kind, list := range objects {
		data, err := yaml.Marshal(c.Secrets.Scrub(map[string]any{"apiVersion": "v1", "kind": "List", "items": kube.Contents(list)}))
		errs = append(errs, err)
		c.Save("objects/"+strings.ToLower(kind.GroupKind().String())+".yaml", data)
	}
	for name, log := range c.Source.Logs(ctx) {
		c.Save("components/"+name, log)
	}
	if c.PodLogs {
		errs = append(errs, c.savePodLogs(ctx, objects[kube.Pod])...)
	}
	if err := errors.Join(errs...); err != nil {
		c.Save("not-collected.txt", []byte(err.Error()+"\n"))
	}
	c.Save("failure.txt", []byte(text+"\n"))
	return text + "\nevidence: " + filepath.Join(c.Artifacts, c.folder())
}

// gather reads the scenario's objects of every kind in its namespaces, and those of the kinds that it wrote or watched elsewhere.
func (c *Collector) gather(ctx context.Context) (objects map[kube.Kind][]*kube.Object, errs []error) {
	scopes := sets.New(c.Watches.Scopes()...)
	for _, namespace := range c.Watches.Namespaces() {
		// Sync the events first, because a simulation writes them only once they are watched.
		errs = append(errs, c.Source.Sync(ctx, kube.Scope{Kind: kube.Event, Namespace: namespace}))
		for _, kind := range []kube.Kind{kube.Pod, kube.Event, kube.Secret} {
			scopes.Insert(kube.Scope{Kind: kind, Namespace: namespace})
		}
	}
	for _, object := range c.Ownership.Manifests() {
		scopes.Insert(kube.Scope{Kind: object.GroupVersionKind(), Namespace: object.GetNamespace()})
	}
	objects = map[kube.Kind][]*kube.Object{}
	// One object can be served in several versions and groups. It is kept once, in the one that the scenario uses.
	gathered := sets.New[types.UID]()
	add := func(found []*kube.Object, err error) {
		errs = append(errs, err)
		for _, object := range found {
			errs = append(errs, c.Ownership.Resolve(ctx, object))
			if kind := object.GroupVersionKind(); c.Ownership.Owns(object) && (scopes.Has(kube.ScopeOf(object).WithoutName()) || !gathered.Has(object.GetUID())) {
				c.Secrets.AddObject(object.Object)
				objects[kind] = append(objects[kind], object)
				gathered.Insert(object.GetUID())
			}
		}
	}
	for scope := range scopes {
		add(c.Source.Client().List(ctx, scope))
	}
	for _, namespace := range c.Watches.Namespaces() {
		found, err := c.Source.Client().Inventory(ctx, namespace, "")
		add(slices.DeleteFunc(found, func(o *kube.Object) bool { return scopes.Has(kube.ScopeOf(o).WithoutName()) }), err)
	}
	return objects, errs
}

// include adds to gathered each related object that belongs to the scenario and whose kind was not gathered.
func (c *Collector) include(gathered map[kube.Kind][]*kube.Object, related []*kube.Object) {
	kinds := sets.KeySet(gathered)
	for _, object := range related {
		c.Secrets.AddObject(object.Object)
		c.Ownership.Observe(object)
		if kind := object.GroupVersionKind(); !kinds.Has(kind) && c.Ownership.Owns(object) {
			gathered[kind] = append(gathered[kind], object)
		}
	}
}

// Link returns the slash-separated path of the scenario's folder within the artifacts. It is empty until something is saved.
func (c *Collector) Link() string {
	if !c.saved.Load() {
		return ""
	}
	return c.folder()
}

func (c *Collector) folder() string {
	return report.EvidenceFolder + "/" + c.ID + "-" + strings.NewReplacer("/", "-", `\`, "-", " ", "-").Replace(c.Name)
}

// Save writes a file into the scenario's folder. It prints an error and goes on, because the failure itself matters more.
func (c *Collector) Save(name string, data []byte) {
	if c.Artifacts == "" || len(data) == 0 {
		return
	}
	c.saved.Store(true)
	path := filepath.Join(c.Artifacts, c.folder(), name)
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(path, []byte(c.Secrets.Redact(string(data))), 0o644)
	}
	if err != nil {
		progress.Say("%s: cannot save evidence: %v", c.Name, err)
	}
}

package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

// evidenceTimeout bounds the collection of evidence, which teardown has to wait for.
const evidenceTimeout = 20 * time.Second

// evidence saves objects and logs, without secrets, into the scenario's folder under the artifacts.
type evidence struct {
	config
	sandbox Sandbox
	cache   *cache
	watches *watches
	writer  *writer
	// podLogs is set if the cluster runs containers.
	podLogs bool
	// link is the folder's path within the artifacts. It is empty until something is saved.
	link string
}

// explain saves the evidence of a failure, and returns the failure's message with what helps to understand it.
func (e *evidence) explain(ctx context.Context, cause error) string {
	text := cause.Error()
	if e.options.Artifacts == "" {
		return text
	}
	ctx, cancel := context.WithTimeout(ctx, evidenceTimeout)
	defer cancel()
	objects, problems := e.gather(ctx)
	if failure, ok := errors.AsType[*hook.Failure](cause); ok {
		related := e.relatedTo(ctx, failure.Objects, objects)
		e.include(objects, related)
		text += explainingConditions(related) + recentEvents(objects[kube.Event], related)
		if e.podLogs {
			text += e.lastWords(ctx, related)
		}
	}
	for kind, list := range objects {
		data, err := yaml.Marshal(e.cache.secrets.scrub(map[string]any{"apiVersion": "v1", "kind": "List", "items": fieldsOf(list)}))
		problems = append(problems, err)
		e.save("objects/"+strings.ToLower(kind.GroupKind().String())+".yaml", data)
	}
	for name, log := range e.sandbox.Logs(ctx) {
		e.save("components/"+name, log)
	}
	if e.podLogs {
		problems = append(problems, e.savePodLogs(ctx, objects[kube.Pod])...)
	}
	if err := errors.Join(problems...); err != nil {
		e.save("not-collected.txt", []byte(err.Error()+"\n"))
	}
	e.save("failure.txt", []byte(text+"\n"))
	text += "\nevidence: " + filepath.Join(e.options.Artifacts, e.folder())
	if e.options.Command != nil {
		text += "\nrepeat:   " + e.options.Command(e.FullName())
	}
	return text
}

// gather reads the scenario's objects of all kinds that it wrote or watched, and its pods, events and Secrets.
func (e *evidence) gather(ctx context.Context) (objects map[kube.Kind][]*kube.Object, problems []error) {
	scopes := e.watches.followed.Clone()
	for _, namespace := range e.watches.allNamespaces() {
		// A simulation writes its events only once they are followed.
		problems = append(problems, e.sandbox.Sync(ctx, kube.Scope{Kind: kube.Event, Namespace: namespace}))
		for _, kind := range []kube.Kind{kube.Pod, kube.Event, kube.Secret} {
			scopes.Insert(kube.Scope{Kind: kind, Namespace: namespace})
		}
	}
	for _, object := range e.writer.applied {
		scopes.Insert(kube.Scope{Kind: object.GroupVersionKind(), Namespace: object.GetNamespace()})
	}
	objects = map[kube.Kind][]*kube.Object{}
	for scope := range scopes {
		found, err := e.sandbox.Client().List(ctx, scope)
		problems = append(problems, err)
		for _, object := range found {
			if err := e.cache.ownership.resolve(ctx, object); err != nil {
				problems = append(problems, err)
			}
			if e.cache.ownership.owns(object) {
				e.cache.secrets.learn(object)
				objects[scope.Kind] = append(objects[scope.Kind], object)
			}
		}
	}
	return objects, problems
}

// include adds to the gathered objects those of the related ones that are the scenario's, and of a kind that was not gathered.
func (e *evidence) include(gathered map[kube.Kind][]*kube.Object, related []*kube.Object) {
	kinds := sets.KeySet(gathered)
	for _, object := range related {
		e.cache.secrets.learn(object)
		e.cache.ownership.remember(object)
		if kind := object.GroupVersionKind(); !kinds.Has(kind) && e.cache.ownership.owns(object) {
			gathered[kind] = append(gathered[kind], object)
		}
	}
}

func (e *evidence) savePodLogs(ctx context.Context, pods []*kube.Object) (problems []error) {
	for _, pod := range pods {
		for _, container := range slices.Concat(containersOf(pod, "initContainers"), containersOf(pod, "containers")) {
			options := &corev1.PodLogOptions{Container: container, TailLines: new(int64(5000))}
			log, err := e.sandbox.Client().CoreV1().Pods(pod.GetNamespace()).GetLogs(pod.GetName(), options).DoRaw(ctx)
			if err != nil {
				problems = append(problems, fmt.Errorf("the log of %s: %w", kube.Describe(pod), err))
				continue
			}
			e.save("logs/"+pod.GetName()+"."+container+".log", log)
		}
	}
	return problems
}

// folder is a slash-separated path within the artifacts.
func (e *evidence) folder() string {
	return report.EvidenceFolder + "/" + e.id + "-" + strings.NewReplacer("/", "-", `\`, "-", " ", "-").Replace(e.FullName())
}

func (e *evidence) save(name string, data []byte) {
	if e.options.Artifacts == "" || len(data) == 0 {
		return
	}
	e.link = e.folder()
	path := filepath.Join(e.options.Artifacts, e.folder(), name)
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(path, []byte(e.cache.secrets.redact(string(data))), 0o644)
	}
	if err != nil {
		progress.Say("%s: cannot save evidence: %v", e.FullName(), err)
	}
}

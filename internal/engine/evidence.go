package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

const evidenceLimit = 20 * time.Second

// explain saves the evidence of a failure, and returns its message with what helps to understand it.
func (r *Run) explain(cause error) string {
	text := cause.Error()
	if r.stage == nil || r.options.Artifacts == "" {
		return text
	}
	ctx, cancel := context.WithTimeout(r.life, evidenceLimit)
	defer cancel()
	objects, problems := r.gather(ctx)
	if failure, ok := errors.AsType[*hook.Failure](cause); ok {
		text += recentEvents(objects[kube.Event], failure.Objects)
	}
	for kind, list := range objects {
		data, err := yaml.Marshal(r.secrets.scrub(map[string]any{"apiVersion": "v1", "kind": "List", "items": fieldsOf(list)}))
		r.saveEvidence("objects/"+strings.ToLower(kind.GroupKind().String())+".yaml", data)
		problems = append(problems, err)
	}
	for name, log := range r.stage.Logs(ctx) {
		r.saveEvidence("components/"+name, log)
	}
	if r.venue.Info().RunsContainers {
		problems = append(problems, r.savePodLogs(ctx, objects[kube.Pod])...)
	}
	if err := errors.Join(problems...); err != nil {
		r.saveEvidence("not-collected.txt", []byte(err.Error()+"\n"))
	}
	r.saveEvidence("failure.txt", []byte(text+"\n"))
	text += "\nevidence: " + r.evidenceDir()
	if r.options.Command != nil {
		text += "\nrepeat:   " + r.options.Command(r.FullName())
	}
	return text
}

// gather reads the scenario's objects of all kinds that it wrote or watched.
func (r *Run) gather(ctx context.Context) (objects map[kube.Kind][]*kube.Object, problems []error) {
	if r.stage.Virtual() {
		problems = append(problems, r.stage.Sync(ctx, kube.Scope{Kind: kube.Event, Namespace: r.namespace}))
	}
	scopes := maps.Clone(r.synced)
	for _, namespace := range r.sight.ownNamespaces() {
		for _, kind := range []kube.Kind{kube.Pod, kube.Event, kube.Secret} {
			scopes[kube.Scope{Kind: kind, Namespace: namespace}] = true
		}
	}
	for _, object := range r.applied {
		scopes[kube.Scope{Kind: object.GroupVersionKind(), Namespace: object.GetNamespace()}] = true
	}
	objects = map[kube.Kind][]*kube.Object{}
	for scope := range scopes {
		found, err := r.client.List(ctx, scope)
		problems = append(problems, err)
		for _, object := range found {
			if r.checkOwned(object) == nil {
				r.secrets.learn(object)
				objects[scope.Kind] = append(objects[scope.Kind], object)
			}
		}
	}
	return objects, problems
}

// recentEvents lists the objects' latest events, and the warnings about anything else in the namespace.
func recentEvents(events, about []*kube.Object) string {
	const shown = 8
	events = slices.DeleteFunc(slices.Clone(events), func(event *kube.Object) bool {
		uid := kube.Field[string](event, "involvedObject", "uid")
		return kube.Field[string](event, "type") != corev1.EventTypeWarning &&
			!slices.ContainsFunc(about, func(object *kube.Object) bool { return string(object.GetUID()) == uid })
	})
	if len(events) == 0 {
		return "\nrecent events: none"
	}
	slices.SortFunc(events, func(a, b *kube.Object) int {
		return cmp.Compare(kube.Version(a.GetResourceVersion()), kube.Version(b.GetResourceVersion()))
	})
	text := "\nrecent events:"
	for _, event := range events[max(len(events)-shown, 0):] {
		field := func(path ...string) string { return kube.Field[string](event, path...) }
		text += fmt.Sprintf("\n  %s %s %s %s: %s", field("type"), field("involvedObject", "kind"), field("involvedObject", "name"), field("reason"), field("message"))
	}
	return text
}

func (r *Run) savePodLogs(ctx context.Context, pods []*kube.Object) (problems []error) {
	for _, pod := range pods {
		for _, container := range slices.Concat(containersOf(pod, "initContainers"), containersOf(pod, "containers")) {
			options := &corev1.PodLogOptions{Container: container, TailLines: new(int64(5000))}
			log, err := r.client.CoreV1().Pods(pod.GetNamespace()).GetLogs(pod.GetName(), options).DoRaw(ctx)
			if err != nil {
				problems = append(problems, fmt.Errorf("the log of %s: %w", kube.Describe(pod), err))
				continue
			}
			r.saveEvidence("logs/"+pod.GetName()+"."+container+".log", log)
		}
	}
	return problems
}

func (r *Run) evidenceDir() string {
	return filepath.Join(r.options.Artifacts, "evidence", r.id+"-"+strings.NewReplacer("/", "-", `\`, "-", " ", "-").Replace(r.FullName()))
}

func (r *Run) saveEvidence(name string, data []byte) {
	if r.options.Artifacts == "" || len(data) == 0 {
		return
	}
	path := filepath.Join(r.evidenceDir(), name)
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(path, []byte(r.secrets.redact(string(data))), 0o644)
	}
	if err != nil {
		progress.Say("%s: cannot save evidence: %v", r.FullName(), err)
	}
	r.result.Evidence = "evidence/" + filepath.Base(r.evidenceDir())
}

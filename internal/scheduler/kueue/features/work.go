package features

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
)

const (
	elasticAnnotation = kueue.Group + "/elastic-job"
	// workLabel is on each pod. The pod's first container has the same name, which shows whose a Workload is.
	workLabel = "example.com/work"
)

// workKind is the start of the name of a piece of work.
type workKind string

const (
	plainJob    workKind = "job"
	elasticJob  workKind = "elastic"
	deployment  workKind = "deployment"
	statefulSet workKind = "set"
	podGroup    workKind = "group"
	// unqueued is a pod that takes room on the nodes of a topology without Kueue.
	unqueued workKind = "unqueued"
)

func kindOfWork(name string) workKind {
	kind, _, _ := strings.Cut(name, "-")
	return workKind(kind)
}

// plannedWork is a Job, a Deployment, a StatefulSet, a pod group or an unqueued pod.
type plannedWork struct {
	name string
	kind workKind
	pods int
	// labels choose its queue and its priority.
	labels        fields
	template      object
	isDeactivated bool
}

// owner returns the pattern of what was submitted.
func (w *plannedWork) owner() object {
	switch w.kind {
	case plainJob, elasticJob:
		return local(kube.Job, w.name)
	case deployment:
		return local(kube.Deployment, w.name)
	case statefulSet:
		return local(statefulSetKind, w.name)
	default:
		return podsOf(w.name)
	}
}

func podsOf(work string) object { return anyIn(kube.Pod).Label(workLabel, work) }

func workloadsOf(work string) object {
	return anyIn(kueue.Workload).Spec("podSets", []fields{{"template": fields{"spec": fields{"containers": []fields{{"name": work}}}}}})
}

func (w *plannedWork) member(index int) string { return fmt.Sprint(w.name, "-", index) }

func (g *generator) submit() explore.Action {
	kinds := []workKind{plainJob, plainJob}
	for _, each := range []struct {
		feature
		workKind
	}{{elasticJobs, elasticJob}, {deployments, deployment}, {statefulSets, statefulSet}, {podGroups, podGroup}} {
		if g.has(each.feature) {
			kinds = append(kinds, each.workKind, each.workKind)
		}
	}
	if g.has(topology) && g.submitted > 0 {
		kinds = append(kinds, unqueued)
	}
	g.submitted++
	w := &plannedWork{kind: explore.Pick(g.random, kinds...), pods: explore.Pick(g.random, 1, 1, 2, 2, 3)}
	w.name = fmt.Sprint(w.kind, "-", g.submitted)
	g.work = append(g.work, w)
	if w.kind == unqueued {
		w.pods = 1
		return explore.Optional("start-unqueued", "the pod "+w.name+" starts without Kueue", explore.Apply(g.unqueuedPod(w)))
	}
	queue := explore.Pick(g.random, g.queues...)
	w.labels = fields{kueue.QueueLabel: queue}
	words := fmt.Sprintf("%s goes to the queue %s", w.name, queue)
	// Later work tends to have the higher priority, so that it preempts.
	usual := priorityNames[min(g.submitted/3, 1)]
	if priority := explore.Pick(g.random, "", priorityNames[0], usual, usual); priority != "" {
		w.labels[kueue.PriorityLabel], words = lane.Name(priority), words+" with the priority "+priority
	}
	w.template = g.drawTemplate(w)
	return explore.Optional("submit-"+string(w.kind), words, explore.Apply(g.manifests(w)...))
}

func container(name string, resources fields) fields {
	return fields{"name": name, "image": "${{ images.base }}", "command": []string{"sleep", "infinity"}, "resources": resources}
}

func requests(units int) fields { return fields{"requests": explore.CPU(10 * units)} }

func (g *generator) unqueuedPod(w *plannedWork) object {
	return local(kube.Pod, w.member(0)).Label(workLabel, w.name).Spec("containers", []fields{container(w.name, requests(1+g.random.IntN(2)))}).
		Spec("restartPolicy", "Never").Spec("nodeSelector", explore.OwnNodes()).Spec("tolerations", []any{explore.OwnNodesToleration()})
}

// drawTemplate returns a pod template that uses some of the history's features.
func (g *generator) drawTemplate(w *plannedWork) object {
	sometimes := func(f feature) bool { return g.has(f) && g.random.IntN(3) > 0 }
	template, resources := object{}.Label(workLabel, w.name), requests(explore.Pick(g.random, 1, 1, 2))
	if sometimes(severalResources) {
		resources["requests"].(fields)["memory"] = amountOf("memory", 1+g.random.IntN(2))
	}
	if sometimes(adjustedRequests) {
		resources = g.adjust(template, resources)
	}
	if sometimes(devices) {
		resources["claims"] = []fields{{"name": claimName}}
		template.Spec("resourceClaims", []fields{{"name": claimName, "resourceClaimTemplateName": claimName}})
	}
	if sometimes(slowStop) {
		template.Set("15s", "metadata", "annotations", "seatrial.test/stops-after")
	}
	if sometimes(topology) && w.kind != elasticJob {
		key := explore.Pick(g.random, "podset-required-topology", "podset-preferred-topology")
		template.Set(explore.Pick(g.random, explore.RackLabel, "kubernetes.io/hostname"), "metadata", "annotations", kueue.Group+"/"+key)
	}
	if g.random.IntN(5) == 0 {
		template.Spec("tolerations", []any{toleration})
	}
	if w.kind != deployment && w.kind != statefulSet {
		template.Spec("restartPolicy", "Never")
	}
	return template.Spec("containers", []fields{container(w.name, resources)})
}

// adjust gives a pod requests that are not simply those of its container, and returns that container's resources.
func (g *generator) adjust(template object, resources fields) fields {
	helper := container("helper", requests(2))
	switch explore.Pick(g.random, "limit", "limit", "nothing", "init", "sidecar", "overhead", "priority") {
	case "limit":
		return fields{"limits": requests(2)["requests"]}
	case "nothing":
		return fields{}
	case "init":
		helper["command"] = []string{"true"}
		template.Spec("initContainers", []fields{helper})
	case "sidecar":
		helper["restartPolicy"] = "Always"
		template.Spec("initContainers", []fields{helper})
	case "overhead":
		template.Spec("runtimeClassName", lane.Name(runtimeName))
	default:
		template.Spec("priorityClassName", lane.Name(podPriorityName))
	}
	return resources
}

func (g *generator) manifests(w *plannedWork) []any {
	if w.kind == podGroup {
		w.pods = max(w.pods, 2)
		var members []any
		for index := range w.pods {
			members = append(members, g.groupMember(w, index))
		}
		return members
	}
	manifest := w.owner().Set(w.labels, "metadata", "labels").Spec("template", w.template)
	switch w.kind {
	case plainJob:
		manifest.Spec("parallelism", w.pods).Spec("completions", w.pods).Spec("completionMode", "Indexed")
	case elasticJob:
		manifest.Spec("parallelism", w.pods).Spec("completions", 20).Set("true", "metadata", "annotations", elasticAnnotation)
	default:
		manifest.Spec("replicas", w.pods).Spec("selector", fields{"matchLabels": fields{workLabel: w.name}})
	}
	return []any{manifest}
}

// groupMember returns a pod of a group. The first pod is often larger than the others, which gives the group two roles.
func (g *generator) groupMember(w *plannedWork, index int) object {
	pod := w.template.Clone().Set(w.member(index), "metadata", "name").In(lane).Label(kueue.Group+"/pod-group-name", w.name).
		Set(strconv.Itoa(w.pods), "metadata", "annotations", kueue.Group+"/pod-group-total-count")
	pod["apiVersion"], pod["kind"] = "v1", kube.Pod.Kind
	for key, value := range w.labels {
		pod.Label(key, value.(string))
	}
	if index == 0 && w.pods == 2 {
		pod.Spec("containers", []fields{container(w.name, requests(2))}).Spec("resourceClaims", nil)
	}
	return pod
}

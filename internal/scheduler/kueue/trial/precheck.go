package trial

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// defaultQueue is the LocalQueue that Kueue gives to a job which names none.
const defaultQueue = "default"

// Precheck returns the outcome of a workload that cannot be submitted, or does not need to be. For other workloads, the outcome has no Verdict.
func (e *Environment) Precheck(w *Workload, known component.Set) Outcome {
	if selector := w.job().Get("spec", "clusterSelector"); selector != nil && len(selector.Fields) > 0 {
		return because(NotQueued, yamlfile.Pos{}, "it runs on a RayCluster that exists already")
	}
	if queue, _ := queueOf(w.documents[0]); queue == nil && !e.takesUnlabelled(w) {
		return e.explainUnqueued(w)
	}
	for _, kind := range w.kinds() {
		if !isBuiltIn(kind) && kind.Group != kueue.Group && componentOf(kind, known) == nil {
			return noController(w, kind)
		}
	}
	return Outcome{}
}

func noController(w *Workload, kind kube.Kind) Outcome {
	return because(NotMeasured, posOf(w.documents[0], "kind"), "the local cluster has no controller for the kind %s of %s", kind.Kind, kind.GroupVersion())
}

// explainUnserved returns the outcome for a kind that the cluster does not serve: "never" for a wrong kind or version, and otherwise "not measured".
func (e *Environment) explainUnserved(w *Workload, kind kube.Kind) Outcome {
	if isBuiltIn(kind) || kind.Group == kueue.Group {
		return because(Never, posOf(w.documents[0], "apiVersion"), "there is no kind %s in %s", kind.Kind, kind.GroupVersion())
	}
	for known := range frameworks {
		if name, group, _ := strings.Cut(known, "."); group == kind.Group && name != kind.Kind && strings.EqualFold(name, kind.Kind) {
			return because(Never, posOf(w.documents[0], "kind"), "there is no kind %s in %s%s", kind.Kind, kind.GroupVersion(), e.Suggest(kind.Kind, []string{name}))
		}
	}
	return noController(w, kind)
}

// takesUnlabelled reports whether Kueue manages a workload that names no queue.
func (e *Environment) takesUnlabelled(w *Workload) bool {
	namespace := cmp.Or(w.Namespace, metav1.NamespaceDefault)
	isTaken := e.Kueue.ManageJobsWithoutQueueName || slices.Contains(e.names("LocalQueue", namespace), defaultQueue)
	return isTaken && !kueue.IsWorkload(w.Kind) && e.hasFramework(w) && e.manages(namespace)
}

// manages reports whether Kueue manages the jobs of a namespace. Kueue never manages kube-system or its own namespace.
func (e *Environment) manages(namespace string) bool {
	return namespace != metav1.NamespaceSystem && namespace != "kueue-system" && e.Selects(namespace)
}

// frameworksOf returns the integrations that can queue a workload, with the usual one first. At least one of them must be enabled.
func frameworksOf(w *Workload) []string {
	own := frameworks[w.Kind.GroupKind().String()]
	if _, ofPods := queueOf(w.documents[0]); ofPods || own == "pod" {
		// Each of these integrations also enables the one for pods.
		return []string{"pod", "deployment", "statefulset", "leaderworkerset.x-k8s.io/leaderworkerset"}
	}
	if w.Kind.Kind == "RayJob" {
		// The RayCluster integration works too, because KubeRay copies a RayJob's labels to its RayCluster.
		return []string{own, "ray.io/raycluster"}
	}
	return []string{own}
}

func (e *Environment) hasFramework(w *Workload) bool {
	on := e.Kueue.Integrations.Frameworks
	return len(on) == 0 || kueue.IsWorkload(w.Kind) || slices.ContainsFunc(frameworksOf(w), func(name string) bool { return slices.Contains(on, name) })
}

// suspension returns the field that suspends a job, or nil.
func suspension(w *Workload) *yamlfile.Node {
	if field := cmp.Or(w.job().Get("spec", "suspend"), w.job().Get("spec", "runPolicy", "suspend")); field.Text() == "true" {
		return field
	}
	return nil
}

// explainUnqueued returns the outcome of a workload that names no queue. The outcome has a position only if the author seems to have meant to name a queue.
func (e *Environment) explainUnqueued(w *Workload) Outcome {
	document := w.documents[0]
	if kueue.IsWorkload(w.Kind) {
		return because(Never, posOf(document, "spec"), "it has no spec.queueName")
	}
	if label := document.Get("metadata", "labels", kueue.QueueLabel); label != nil {
		return because(NotQueued, label.Pos, "the label %s is on the CronJob, and Kueue reads it only in spec.jobTemplate.metadata", kueue.QueueLabel)
	}
	if annotation := w.job().Get("metadata", "annotations", kueue.QueueLabel); annotation != nil {
		return because(NotQueued, annotation.Pos, "%s is an annotation, and Kueue reads only the label", kueue.QueueLabel)
	}
	if given := w.job().Get("metadata", "labels"); given != nil {
		for _, label := range given.Fields {
			if hint := e.Suggest(label.Key, []string{kueue.QueueLabel}); hint != "" {
				return because(NotQueued, label.Pos, "Kueue does not read the label %s%s", label.Key, hint)
			}
		}
	}
	if field := suspension(w); field != nil {
		return because(NotQueued, field.Pos, "it has no label %s, so it stays suspended until it is resumed", kueue.QueueLabel)
	}
	return because(NotQueued, yamlfile.Pos{}, "it has no label %s", kueue.QueueLabel)
}

// whyIgnored returns an outcome with a Verdict if Kueue would make no Workload of a job that names a queue.
func (e *Environment) whyIgnored(w *Workload, namespace string) Outcome {
	effect := "its pods start outside any quota"
	if suspension(w) != nil {
		effect = "it stays suspended"
	}
	switch {
	case !e.hasFramework(w):
		return because(Never, posOf(w.documents[0], "kind"), "integrations.frameworks in Kueue's Configuration lacks %q, so Kueue never admits it and %s", frameworksOf(w)[0], effect)
	case !kueue.IsWorkload(w.Kind) && !e.manages(namespace):
		return because(Never, posOf(w.documents[0], "namespace"), "managedJobsNamespaceSelector in Kueue's Configuration leaves out the namespace %s, so Kueue never admits it and %s", namespace, effect)
	}
	return whyIncomplete(w)
}

// whyIncomplete returns an outcome with a Verdict if the files have only a part of a workload, or if it has no pods.
func whyIncomplete(w *Workload) Outcome {
	job := w.job()
	if name := labelOrAnnotation(job, prebuiltKey); name != nil && !slices.ContainsFunc(w.documents, func(d *yamlfile.Node) bool { return kueue.IsWorkload(kindOf(d)) }) {
		return because(NotMeasured, name.Pos, "its prebuilt Workload %q is not in the files", name.Text())
	}
	total := job.Get("metadata", "annotations", kueue.Group+"/pod-group-total-count")
	isFast := job.Get("metadata", "annotations", kueue.Group+"/pod-group-fast-admission").Text() == "true"
	if count, _ := strconv.Atoi(total.Text()); w.Kind == kube.Pod && count > len(w.documents) {
		verdict := Never
		if isFast || nameOf(job) == "" {
			verdict = NotMeasured
		}
		return because(verdict, total.Pos, "the group needs %d pods, and the files have %d", count, len(w.documents))
	}
	if size := cmp.Or(job.Get("spec", "replicas"), job.Get("spec", "parallelism")); size.Text() == "0" {
		return because(NotMeasured, size.Pos, "it asks for no pods")
	}
	if count := workloadsOf(w); count > maxPods {
		return because(NotMeasured, posOf(job, "replicas", "parallelism"), "Kueue would queue its %d replicas one by one, and the limit here is %d", count, maxPods)
	}
	return Outcome{}
}

// workloadsOf returns the minimum number of Workloads that Kueue creates for a job.
func workloadsOf(w *Workload) int {
	number := func(key string, otherwise int) int {
		if value, err := strconv.Atoi(w.job().Get("spec", key).Text()); err == nil {
			return value
		}
		return otherwise
	}
	switch _, ofPods := queueOf(w.documents[0]); {
	case w.Kind.Kind == "Deployment", w.Kind.Kind == "LeaderWorkerSet", ofPods && w.Kind.Kind == "StatefulSet":
		return number("replicas", 1)
	case ofPods:
		return min(number("parallelism", 1), number("completions", maxPods+1))
	}
	return 1
}

// whyHeld returns an outcome with a Verdict if the workload or one of its queues is stopped on purpose.
func (e *Environment) whyHeld(w *Workload, to destination) Outcome {
	if active := w.job().Get("spec", "active"); kueue.IsWorkload(w.Kind) && active.Text() == "false" {
		return because(Held, active.Pos, "it is not active")
	}
	if gate := w.job().Get("metadata", "annotations", kueue.Group+"/admission-gated-by"); gate != nil {
		return because(Held, gate.Pos, "its admission is gated by %s", gate.Text())
	}
	local := slices.DeleteFunc(e.all("LocalQueue", to.namespace), func(d *yamlfile.Node) bool { return nameOf(d) != to.localQueue })
	for _, queue := range append(local, e.find("ClusterQueue", "", to.clusterQueue)) {
		if policy := queue.Get("spec", "stopPolicy"); strings.HasPrefix(policy.Text(), "Hold") {
			return because(Held, policy.Pos, "the %s %s has stopPolicy: %s", kindOf(queue).Kind, nameOf(queue), policy.Text())
		}
	}
	return Outcome{}
}

// whyNodesDoNotMatter returns the reason why a workload may run even if its pods fit none of the given nodes, or "" if they must fit.
func (e *Environment) whyNodesDoNotMatter(w *Workload, documents []*yamlfile.Node) string {
	if kueue.IsWorkload(w.Kind) {
		return "a Workload has no pods of its own"
	}
	if owner := cmp.Or(w.job().Get("spec", "managedBy"), w.job().Get("spec", "runPolicy", "managedBy")).Text(); owner != "" && !isUsualManager(owner) {
		return fmt.Sprintf("it is managed by %s, which does not run here", owner)
	}
	for _, class := range e.all("DeviceClass", "") {
		if name := class.Get("spec", "extendedResourceName").Text(); name != "" && len(fieldsNamed(name, documents...)) > 0 {
			return fmt.Sprintf("the DeviceClass %s serves %s, and the local nodes have no such devices", nameOf(class), name)
		}
	}
	return ""
}

// whyNotPlaced returns the reason why the local nodes cannot show where a workload's pods would run, or "" if they can.
func (e *Environment) whyNotPlaced(w *Workload, documents []*yamlfile.Node) string {
	if why := e.whyNodesDoNotMatter(w, documents); why != "" {
		return why
	}
	for _, field := range fieldsNamed("schedulerName", documents...) {
		if name := field.Value.Text(); name != "" && name != "default-scheduler" {
			return fmt.Sprintf("the scheduler %s does not run here", name)
		}
	}
	for _, gates := range fieldsNamed("schedulingGates", documents...) {
		for _, gate := range gates.Value.List() {
			if name := gate.Get("name").Text(); !strings.HasPrefix(name, kueue.Group+"/") {
				return fmt.Sprintf("nothing here removes the scheduling gate %s", name)
			}
		}
	}
	isSet := func(field yamlfile.Field) bool { return field.Value.Text() != "" || len(field.Value.Items) > 0 }
	switch {
	case slices.ContainsFunc(fieldsNamed("resourceClaims", documents...), isSet):
		return "the local nodes have no devices for resource claims"
	case slices.ContainsFunc(slices.Concat(fieldsNamed("nodeName", documents...), fieldsNamed("matchFields", documents...)), isSet):
		return "it names a node, and the local nodes have other names"
	}
	return ""
}

// isUsualManager reports whether a value of managedBy names the kind's own controller.
func isUsualManager(name string) bool {
	return slices.Contains([]string{
		"kubernetes.io/job-controller", "jobset.sigs.k8s.io/jobset-controller", "ray.io/kuberay-operator", "kubeflow.org/training-operator",
		"trainer.kubeflow.org/trainjob-controller", "workload.codeflare.dev/appwrapper-controller",
	}, name)
}

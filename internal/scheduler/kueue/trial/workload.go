package trial

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

const (
	groupKey    = kueue.Group + "/pod-group-name"
	prebuiltKey = kueue.Group + "/prebuilt-workload-name"
)

// frameworks maps each kind to its name in integrations.frameworks of Kueue's Configuration.
var frameworks = map[string]string{
	"Job.batch": "batch/job", "CronJob.batch": "batch/job",
	"Pod": "pod", "Deployment.apps": "deployment", "StatefulSet.apps": "statefulset",
	"RayJob.ray.io": "ray.io/rayjob", "RayCluster.ray.io": "ray.io/raycluster", "RayService.ray.io": "ray.io/rayservice",
	"PyTorchJob.kubeflow.org": "kubeflow.org/pytorchjob", "TFJob.kubeflow.org": "kubeflow.org/tfjob", "MPIJob.kubeflow.org": "kubeflow.org/mpijob",
	"XGBoostJob.kubeflow.org": "kubeflow.org/xgboostjob", "PaddleJob.kubeflow.org": "kubeflow.org/paddlejob", "JAXJob.kubeflow.org": "kubeflow.org/jaxjob",
	"JobSet.jobset.x-k8s.io":                   "jobset.x-k8s.io/jobset",
	"TrainJob.trainer.kubeflow.org":            "trainer.kubeflow.org/trainjob",
	"LeaderWorkerSet.leaderworkerset.x-k8s.io": "leaderworkerset.x-k8s.io/leaderworkerset",
	"AppWrapper.workload.codeflare.dev":        "workload.codeflare.dev/appwrapper",
	"SparkApplication.sparkoperator.k8s.io":    "sparkoperator.k8s.io/sparkapplication",
}

func kindOf(document *yamlfile.Node) kube.Kind {
	return kube.KindOf(document.Get("apiVersion").Text(), document.Get("kind").Text())
}

func isBuiltIn(kind kube.Kind) bool { return scheme.Scheme.IsGroupRegistered(kind.Group) }

// IsRuntime reports whether objects of a kind hold the pod templates of TrainJobs.
func IsRuntime(kind kube.Kind) bool { return strings.HasSuffix(kind.Kind, "TrainingRuntime") }

// Workload is one thing that a user submits.
type Workload struct {
	Kind kube.Kind
	// Namespace is empty if the file names none.
	Namespace, Name string
	// Outcome has no Verdict until the workload has been tried.
	Outcome Outcome

	// documents has several entries for a pod group, and for a job with a prebuilt Workload.
	documents []*yamlfile.Node
}

func (w *Workload) String() string { return w.KindName() + " " + path.Join(w.Namespace, w.Name) }

// KindName is the kind as a report shows it.
func (w *Workload) KindName() string {
	if podGroupOf(w.documents[0]) != "" {
		return "pod group"
	}
	return w.Kind.Kind
}

// Pos is where the workload begins.
func (w *Workload) Pos() yamlfile.Pos { return w.documents[0].Pos }

// job returns the part of the document that Kueue sees. For a CronJob, that is the template of its Jobs.
func (w *Workload) job() *yamlfile.Node { return jobIn(w.documents[0]) }

func jobIn(document *yamlfile.Node) *yamlfile.Node {
	if kindOf(document).Kind == "CronJob" {
		return cmp.Or(document.Get("spec", "jobTemplate"), document)
	}
	return document
}

// queueOf returns the field that names a document's LocalQueue, or nil. If only a pod template has the label, Kueue queues each pod by itself.
func queueOf(document *yamlfile.Node) (field *yamlfile.Node, ofPods bool) {
	if kueue.IsWorkload(kindOf(document)) {
		return document.Get("spec", "queueName"), false
	}
	job := jobIn(document)
	if label := labelOf(document, kueue.QueueLabel); label != nil {
		return label, false
	}
	for _, template := range templatesIn(job) {
		if label := template.Get("metadata", "labels", kueue.QueueLabel); label != nil {
			return label, true
		}
	}
	return nil, false
}

// labelOf returns a label as Kueue sees it. A Job without labels inherits those of its pod template.
func labelOf(document *yamlfile.Node, key string) *yamlfile.Node {
	job := jobIn(document)
	labels := job.Get("metadata", "labels")
	if kindOf(document).Group == kube.Job.Group && (labels == nil || len(labels.Fields) == 0) {
		labels = job.Get("spec", "template", "metadata", "labels")
	}
	return labels.Get(key)
}

// labelOrAnnotation returns the value of a key that Kueue accepts as either an annotation or a label.
func labelOrAnnotation(document *yamlfile.Node, key string) *yamlfile.Node {
	return cmp.Or(document.Get("metadata", "annotations", key), document.Get("metadata", "labels", key))
}

func podGroupOf(document *yamlfile.Node) string {
	if kindOf(document) != kube.Pod {
		return ""
	}
	return labelOrAnnotation(document, groupKey).Text()
}

// isListed reports whether a document gets a verdict. Pods, Deployments and StatefulSets get one only if they name a queue.
func isListed(document *yamlfile.Node) bool {
	kind := kindOf(document)
	queue, _ := queueOf(document)
	switch framework := frameworks[kind.GroupKind().String()]; {
	case kueue.IsWorkload(kind):
		return true
	case isBuiltIn(kind) && !scheme.Scheme.Recognizes(kind):
		return false
	case slices.Contains([]string{"pod", "deployment", "statefulset"}, framework):
		return queue != nil || podGroupOf(document) != ""
	case framework != "":
		return true
	}
	// Kustomize can put the queue label on every object, so count any other kind only if it could be a workload.
	isSetting := isBuiltIn(kind) || strings.HasSuffix(kind.Group, kueue.Group) || IsRuntime(kind)
	return queue != nil && !isSetting && document.Get("spec") != nil
}

// NeedsNoDryRun reports whether the trial validates a document, so that the check need not do a dry run of it with the configuration. It returns false for a
// Job that names no queue, because such a Job is usually not submitted.
func NeedsNoDryRun(document *yamlfile.Node) bool {
	queue, _ := queueOf(document)
	return isListed(document) && (queue != nil || !isBuiltIn(kindOf(document)) && !kueue.IsWorkload(kindOf(document)))
}

// Collect returns the workloads among some documents, in their order.
func Collect(documents []*yamlfile.Node) (workloads []*Workload) {
	for _, document := range documents {
		if !isListed(document) {
			continue
		}
		metadata, group := document.Get("metadata"), podGroupOf(document)
		w := &Workload{
			Kind: kindOf(document), Namespace: metadata.Get("namespace").Text(), documents: []*yamlfile.Node{document},
			Name: cmp.Or(group, metadata.Get("name").Text(), metadata.Get("generateName").Text()+"*"),
		}
		if i := slices.IndexFunc(workloads, func(other *Workload) bool { return group != "" && other.String() == w.String() }); i >= 0 {
			workloads[i].documents = append(workloads[i].documents, document)
		} else {
			workloads = append(workloads, w)
		}
	}
	return joinPrebuilt(workloads)
}

// joinPrebuilt makes a prebuilt Workload a part of the job that names it.
func joinPrebuilt(workloads []*Workload) []*Workload {
	for _, job := range slices.Clone(workloads) {
		name := labelOrAnnotation(job.job(), prebuiltKey).Text()
		if i := slices.IndexFunc(workloads, func(w *Workload) bool {
			return w != job && kueue.IsWorkload(w.Kind) && w.Namespace == job.Namespace && w.Name == name
		}); i >= 0 {
			job.documents = append(job.documents, workloads[i].documents...)
			workloads = slices.Delete(workloads, i, i+1)
		}
	}
	return workloads
}

// kinds returns the workload's kind, and those that an AppWrapper wraps.
func (w *Workload) kinds() []kube.Kind {
	kinds := []kube.Kind{w.Kind}
	if w.Kind.Kind == "AppWrapper" {
		for _, wrapped := range w.job().Get("spec", "components").List() {
			kinds = append(kinds, kindOf(wrapped.Get("template")))
		}
	}
	return kinds
}

// Components returns the names of the components that the workload needs other than Kueue.
func (w *Workload) Components(known component.Set) (names []string) {
	for _, kind := range w.kinds() {
		if c := componentOf(kind, known); c != nil {
			names = append(append(names, c.Name), c.Needs...)
		}
	}
	return lists.Unique(names)
}

// componentOf returns the component that serves a kind. It returns nil if there is none, and for the kinds of Kubernetes and Kueue. It matches by API group and
// version, because a component lists only some of its kinds.
func componentOf(kind kube.Kind, known component.Set) *component.Component {
	serves := func(api component.API) bool { return api.GroupVersionKind().GroupVersion() == kind.GroupVersion() }
	return lists.Find(known.Components, func(c *component.Component) bool {
		return kind.Group != kueue.Group && slices.ContainsFunc(c.APIs, serves)
	})
}

package trial

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/node/pretend"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// templateKey is the key of a dummy toleration, whose value links a pod or a pod set to its template in the files.
// It also makes each workload unique. Kueue skips a Workload that is identical to one that did not fit, and gives no reason for it.
const templateKey = "seatrial.test/template"

// adapter changes a workload so that its pods start on simulated nodes. It changes nothing that quota or placement depend on.
type adapter struct {
	// templates has the pod templates in the files, indexed by the value of their dummy toleration.
	templates map[string]*yamlfile.Node
	// missingClaims are the ResourceClaimTemplates that neither the files nor the cluster have.
	missingClaims []string
	// keepsTemplates is set for a job with a prebuilt Workload, because the templates of the two must stay equal.
	keepsTemplates bool
}

// adapt changes an object in place. document is the YAML from which the object was read, and may be nil.
func (a *adapter) adapt(object *kube.Object, document *yamlfile.Node) {
	// Leave a TrainJob's templates alone, because they are only patches for the templates of its runtime.
	a.walk(object.Object, document, object.GetKind() != "TrainJob" && !a.keepsTemplates, false)
}

// walk adapts a value recursively, and descends through the matching YAML node in step. If adaptsTemplates is set, it also adapts pod templates. If finishes is
// set, their pods exit at once, because another job of a JobSet waits for them.
func (a *adapter) walk(value any, node *yamlfile.Node, adaptsTemplates, finishes bool) {
	fields, _ := value.(map[string]any)
	object := &kube.Object{Object: fields}
	if adaptsTemplates && isTemplate(object) {
		a.adaptTemplate(object, node, finishes)
	}
	delete(fields, "activeDeadlineSeconds")
	for key, child := range fields {
		dropDependencies(object, key)
		items, isList := child.([]any)
		if !isList {
			a.walk(child, node.Get(key), adaptsTemplates, finishes)
		}
		for i, item := range items {
			var itemNode *yamlfile.Node
			if nodes := node.Get(key).List(); i < len(nodes) {
				itemNode = nodes[i]
			}
			a.walk(item, itemNode, adaptsTemplates, finishes || key == "replicatedJobs" && mustComplete(kube.Entries(object, key), i))
		}
	}
}

// isTemplate reports whether an object is a well-formed pod template. The API server does not validate the templates in an AppWrapper.
func isTemplate(object *kube.Object) bool {
	containers := kube.Entries(object, "spec", "containers")
	return len(containers) > 0 && !slices.ContainsFunc(slices.Concat(containers, kube.Entries(object, "spec", "initContainers")), func(c *kube.Object) bool { return c.Object == nil })
}

// mustComplete reports whether another of a JobSet's jobs starts only when this one has completed.
func mustComplete(jobs []*kube.Object, index int) bool {
	return slices.ContainsFunc(jobs, func(job *kube.Object) bool {
		return slices.ContainsFunc(kube.Entries(job, "dependsOn"), func(need *kube.Object) bool {
			return text(need, "name") == text(jobs[index], "name") && text(need, "status") == "Complete"
		})
	})
}

func (a *adapter) adaptTemplate(template *kube.Object, node *yamlfile.Node, finishes bool) {
	id := fmt.Sprint(len(a.templates) + 1)
	a.templates[id] = node
	spec := kube.Field[map[string]any](template, "spec")
	spec["tolerations"] = append(kube.Field[[]any](template, "spec", "tolerations"), map[string]any{"key": templateKey, "operator": "Equal", "value": id})
	// Keep the pods running. A finished pod would free its room for the next one, and a failed one would end its job.
	runsFor := "1000h"
	if finishes {
		runsFor = "0s"
	}
	annotations := map[string]any{pretend.RunsFor: runsFor, pretend.ExitCode: "0"}
	template.Object["metadata"] = profile.Merge(kube.Field[map[string]any](template, "metadata"), map[string]any{"annotations": annotations})

	var dropped []string
	removeEntries(template.Object["spec"], "resourceClaims", func(claim *kube.Object) bool {
		isMissing := slices.Contains(a.missingClaims, text(claim, "resourceClaimTemplateName"))
		if isMissing {
			dropped = append(dropped, text(claim, "name"))
		}
		return isMissing
	})
	for _, container := range slices.Concat(kube.Entries(template, "spec", "containers"), kube.Entries(template, "spec", "initContainers")) {
		removeEntries(container.Object["resources"], "claims", func(claim *kube.Object) bool { return slices.Contains(dropped, text(claim, "name")) })
		delete(container.Object, "volumeDevices")
	}
	startAtOnce(template)
}

// startAtOnce makes a pod ready as soon as it is scheduled, because some controllers create further pods only after that.
func startAtOnce(template *kube.Object) {
	unstructured.RemoveNestedField(template.Object, "spec", "readinessGates")
	for _, container := range kube.Entries(template, "spec", "initContainers") {
		if text(container, "restartPolicy") != string(corev1.ContainerRestartPolicyAlways) {
			container.Object["command"] = []any{"true"}
		}
	}
	for _, container := range slices.Concat(kube.Entries(template, "spec", "containers"), kube.Entries(template, "spec", "initContainers")) {
		for _, key := range []string{"startupProbe", "livenessProbe", "readinessProbe", "lifecycle"} {
			delete(container.Object, key)
		}
	}
	// Without a readinessProbe, KubeRay would add one that starts only after 10 seconds.
	kube.Entries(template, "spec", "containers")[0].Object["readinessProbe"] = map[string]any{"exec": map[string]any{"command": []any{"true"}}, "periodSeconds": int64(1)}
}

func removeEntries(parent any, key string, isRemoved func(*kube.Object) bool) {
	fields, _ := parent.(map[string]any)
	if list, ok := fields[key].([]any); ok {
		fields[key] = slices.DeleteFunc(list, func(entry any) bool {
			entryFields, _ := entry.(map[string]any)
			return isRemoved(&kube.Object{Object: entryFields})
		})
	}
}

// dropDependencies changes one field so that the pod does not wait for a ConfigMap, a Secret or a volume. The local cluster has none of them.
func dropDependencies(parent *kube.Object, key string) {
	makeOptional := func(object *kube.Object, keys ...string) {
		for _, key := range keys {
			if reference := kube.Field[map[string]any](object, key); reference != nil {
				reference["optional"] = true
			}
		}
	}
	if key == "valueFrom" {
		makeOptional(kube.Part(parent, key), "configMapKeyRef", "secretKeyRef")
	}
	for _, entry := range kube.Entries(parent, key) {
		switch key {
		case "envFrom":
			makeOptional(entry, "configMapRef", "secretRef")
		case "sources":
			makeOptional(entry, "configMap", "secret")
		case "volumes":
			makeOptional(entry, "configMap", "secret")
			if entry.Object["persistentVolumeClaim"] != nil || entry.Object["ephemeral"] != nil {
				delete(entry.Object, "persistentVolumeClaim")
				delete(entry.Object, "ephemeral")
				entry.Object["emptyDir"] = map[string]any{}
			}
		case "volumeClaimTemplates":
			unstructured.RemoveNestedField(entry.Object, "spec", "storageClassName")
		}
	}
}

// templateOf returns the template in the files from which a pod or a pod set's template was made, or nil.
func (a *adapter) templateOf(pod *kube.Object) *yamlfile.Node {
	for _, toleration := range kube.Entries(pod, "spec", "tolerations") {
		if text(toleration, "key") == templateKey {
			return a.templates[text(toleration, "value")]
		}
	}
	return nil
}

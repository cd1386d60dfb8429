package ray

import (
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// The API server applies the ingress policy to all worlds. So each fault of the policy has its own modified copy.
// A world with that fault puts this label on its RayClusters, which selects the copy instead of the original.
const faultLabel = "seatrial.test/fault"

var (
	admitIngress = &sim.Fault{
		Name: "admit-ingress", Description: "A RayCluster with enableIngress: true is admitted.",
		Upstream: "RHOAIENG-5116: no rule existed before April 2024",
	}
	skipUnqueuedUpdate = &sim.Fault{
		Name: "skip-unqueued-update", Description: "The ingress rule checks an update only if the RayCluster names a queue.",
		Upstream: "the rule as the OpenDataHub fork of Kueue had it in April 2024",
	}
	invertUnset = &sim.Fault{
		Name: "misjudge-unset-ingress", Description: "An unset enableIngress is admitted under the strict rule, and refused under the lenient one.",
		Upstream: "the OpenDataHub fork of Kueue and the CodeFlare operator disagreed; SDKs before 0.16.0 leave it unset",
	}
	needWorkers = &sim.Fault{
		Name: "webhook-needs-workers", Description: "The ingress rule fails on a RayCluster without worker groups.",
		Upstream: "the CodeFlare operator before v1.4.3",
	}
)

// policyFaults change the spec of a copy of the policy.
var policyFaults = []struct {
	*sim.Fault
	change func(spec map[string]any)
}{
	{admitIngress, func(spec map[string]any) { addTo(spec, "matchConditions", "false") }},
	{skipUnqueuedUpdate, func(spec map[string]any) {
		addTo(spec, "matchConditions", "request.operation == 'CREATE' || 'kueue.x-k8s.io/queue-name' in object.metadata.labels")
	}},
	{invertUnset, func(spec map[string]any) {
		allowUnset := spec["variables"].([]any)[0].(map[string]any)
		allowUnset["expression"] = fmt.Sprintf("!(%s)", allowUnset["expression"])
	}},
	{needWorkers, func(spec map[string]any) {
		addTo(spec, "matchConditions", "object.spec.workerGroupSpecs[0].groupName != ''")
	}},
}

func addTo(spec map[string]any, list, expression string) {
	spec[list] = append(spec[list].([]any), map[string]any{"name": "fault", "expression": expression})
}

var markFault = sim.Webhook{
	Name: "fault.seatrial.test", Kind: RayCluster, WhileStopped: true,
	Mutate: func(w *sim.World, cluster *kube.Object) error {
		for _, fault := range policyFaults {
			if w.HasFault(fault.Fault) {
				kube.AddLabels(cluster, map[string]string{faultLabel: fault.Name})
			}
		}
		return nil
	},
}

func withFaultyCopies(objects []*kube.Object) (all []*kube.Object) {
	for _, object := range objects {
		object = object.DeepCopy()
		all = append(all, object)
		switch object.GetKind() {
		case "ValidatingAdmissionPolicy":
			for _, fault := range policyFaults {
				faulty := copyFor(fault.Fault, object)
				fault.change(kube.Field[map[string]any](faulty, "spec"))
				all = append(all, faulty)
			}
		case "ValidatingAdmissionPolicyBinding":
			for _, fault := range policyFaults {
				faulty := copyFor(fault.Fault, object)
				kube.Field[map[string]any](faulty, "spec")["policyName"] = faulty.GetName()
				bindTo(faulty, map[string]any{"key": faultLabel, "operator": "In", "values": []any{fault.Name}})
				all = append(all, faulty)
			}
			bindTo(object, map[string]any{"key": faultLabel, "operator": "DoesNotExist"})
		}
	}
	return all
}

func copyFor(fault *sim.Fault, object *kube.Object) *kube.Object {
	object = object.DeepCopy()
	object.SetName(object.GetName() + "-" + fault.Name)
	return object
}

func bindTo(binding *kube.Object, requirement map[string]any) {
	kube.Field[map[string]any](binding, "spec")["matchResources"] = map[string]any{"objectSelector": map[string]any{"matchExpressions": []any{requirement}}}
}

package checker

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// runLocalShareTests runs each test on a copy of its ClusterQueue and LocalQueues, with quota for exactly the test's slots. A copy has no past usage, and can
// be divided finely even if the real queue has only a few devices. The copy has the stopPolicy Hold until Kueue has seen all the Workloads, so that their order
// of arrival does not matter.
func (p *prober) runLocalShareTests(ctx context.Context, tests []*localShareTest) error {
	names := make([]string, len(tests))
	workloads := map[*participant][]*kube.Object{}
	all := &probe{}
	for i, t := range tests {
		names[i] = p.nextName()
		for _, object := range t.objects(names[i]) {
			if _, err := p.session.Create(ctx, object); err != nil {
				return err
			}
		}
		// Submit round-robin, so that the LocalQueues get equal parts if Kueue admits in order of arrival.
		for round := range t.slots {
			for j, each := range t.participants {
				if round < each.submitted {
					workload, err := p.session.Create(ctx, t.workload(p.nextName(), fmt.Sprint(names[i], "-", j)))
					if err != nil {
						return err
					}
					workloads[each], all.objects = append(workloads[each], workload), append(all.objects, workload)
				}
			}
		}
	}
	err := p.requireAll(ctx, "Kueue has seen the work of each LocalQueue", len(tests), func(i int) bool {
		return p.queueStatus(names[i], "pendingWorkloads") == lists.Sum(tests[i].participants, func(each *participant) int64 { return each.submitted })
	})
	if err != nil {
		return err
	}
	if err := engine.InParallel(ctx, len(tests), func(ctx context.Context, i int) error {
		return p.patchQueue(ctx, names[i], map[string]any{"stopPolicy": "None"})
	}); err != nil {
		return err
	}
	err = p.requireAll(ctx, "Kueue has admitted a Workload for each slot", len(tests), func(i int) bool {
		var taken int64
		for _, each := range tests[i].participants {
			each.admitted = int64(len(lists.Filter(workloads[each], p.isAdmitted)))
			taken += each.admitted
		}
		return taken == tests[i].slots
	})
	if err != nil {
		return err
	}
	return p.remove(ctx, all)
}

// objects returns the flavor, the ClusterQueue and the LocalQueues of a test. The LocalQueues are named NAME-0 and so on.
func (t *localShareTest) objects(name string) []*kube.Object {
	var covered, quotas []any
	for _, each := range capacity.Names(t.charged) {
		quota := capacity.Quantity(each, t.charged[each]*t.slots)
		covered, quotas = append(covered, string(each)), append(quotas, map[string]any{"name": string(each), "nominalQuota": quota.String()})
	}
	queue := kube.NewObject(kueue.ClusterQueue, "", name)
	spec := map[string]any{
		"namespaceSelector": map[string]any{}, "stopPolicy": "Hold", "admissionScope": map[string]any{"admissionMode": t.queue.Spec.AdmissionScope.AdmissionMode},
		"resourceGroups": []any{map[string]any{"coveredResources": covered, "flavors": []any{map[string]any{"name": name, "resources": quotas}}}},
	}
	if t.queue.IsStrictFIFO() {
		spec["queueingStrategy"] = t.queue.Spec.QueueingStrategy
	}
	queue.Object["spec"] = spec
	objects := []*kube.Object{kube.NewObject(kueue.ResourceFlavor, "", name), queue}
	for i, each := range t.participants {
		local := kube.NewObject(kueue.LocalQueue, metav1.NamespacePublic, fmt.Sprint(name, "-", i))
		spec := map[string]any{"clusterQueue": name}
		if weight := each.local.spec.FairSharing.Weight; weight != nil {
			spec["fairSharing"] = map[string]any{"weight": weight.String()}
		}
		local.Object["spec"] = spec
		objects = append(objects, local)
	}
	return objects
}

// workload returns a Workload for one slot. It is in kube-public, which has no LimitRange.
func (t *localShareTest) workload(name, queue string) *kube.Object {
	requests := map[string]any{}
	for each, amount := range t.unit {
		quantity := capacity.Quantity(each, amount)
		requests[string(each)] = quantity.String()
	}
	pod := map[string]any{"restartPolicy": string(corev1.RestartPolicyNever), "containers": []any{map[string]any{"name": "probe", "resources": map[string]any{"requests": requests}}}}
	workload := kube.NewObject(kueue.Workload, metav1.NamespacePublic, name)
	workload.Object["spec"] = map[string]any{"queueName": queue, "podSets": []any{map[string]any{"name": "main", "count": int64(1), "template": map[string]any{"spec": pod}}}}
	return workload
}

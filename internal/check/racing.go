package check

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// race runs each race on a copy of its ClusterQueue and LocalQueues, which has quota for exactly its places.
// A copy has no past usage, and can be shared finely even if the queue has only a few devices.
// It is held until Kueue has seen all the work, so the order of arrival does not count.
func (p *prober) race(ctx context.Context, races []*race) error {
	names := make([]string, len(races))
	ofEntrant := map[*entrant]*probe{}
	var probes []*probe
	for i, r := range races {
		names[i] = p.nextName()
		for _, object := range r.objects(names[i]) {
			if _, err := p.client.Create(ctx, object); err != nil {
				return err
			}
		}
		for _, e := range r.entrants {
			ofEntrant[e] = &probe{}
			probes = append(probes, ofEntrant[e])
		}
		// The entrants submit in turns, so they get equal parts if Kueue goes by the order of arrival.
		for round := range r.places {
			for j, e := range r.entrants {
				if round < e.submits {
					workload, err := p.client.Create(ctx, r.workload(p.nextName(), fmt.Sprint(names[i], "-", j)))
					if err != nil {
						return err
					}
					ofEntrant[e].objects = append(ofEntrant[e].objects, workload)
				}
			}
		}
	}
	err := p.insist(ctx, "Kueue has seen the work of each LocalQueue", allOf(len(races), func(i int) bool {
		var submitted int64
		for _, e := range races[i].entrants {
			submitted += e.submits
		}
		return p.queueStatus(names[i], "pendingWorkloads") == submitted
	}))
	if err != nil {
		return err
	}
	if err := inParallel(ctx, len(races), func(ctx context.Context, i int) error {
		return p.patchQueue(ctx, names[i], map[string]any{"stopPolicy": "None"})
	}); err != nil {
		return err
	}
	err = p.insist(ctx, "the LocalQueues have shared their ClusterQueue", allOf(len(races), func(i int) bool {
		var taken int64
		for _, e := range races[i].entrants {
			e.wins = 0
			for _, workload := range ofEntrant[e].objects {
				if p.isAdmitted(workload.GetName()) {
					e.wins++
				}
			}
			taken += e.wins
		}
		return taken == races[i].places
	}))
	if err != nil {
		return err
	}
	return p.withdraw(ctx, probes...)
}

// objects returns the flavor, the ClusterQueue and the LocalQueues of a race. The LocalQueues are named NAME-0 and so on.
func (r *race) objects(name string) []*kube.Object {
	var covered, quotas []any
	for _, each := range resourcesOf(r.charged) {
		quota := capacity.Quantity(each, r.charged[each]*r.places)
		covered, quotas = append(covered, string(each)), append(quotas, map[string]any{"name": string(each), "nominalQuota": quota.String()})
	}
	queue := kube.NewObject(clusterQueueKind, "", name)
	spec := map[string]any{
		"namespaceSelector": map[string]any{}, "stopPolicy": "Hold", "admissionScope": map[string]any{"admissionMode": r.queue.spec.AdmissionScope.AdmissionMode},
		"resourceGroups": []any{map[string]any{"coveredResources": covered, "flavors": []any{map[string]any{"name": name, "resources": quotas}}}},
	}
	if r.queue.isStrict() {
		spec["queueingStrategy"] = r.queue.spec.QueueingStrategy
	}
	queue.Object["spec"] = spec
	objects := []*kube.Object{kube.NewObject(kueueKind("ResourceFlavor"), "", name), queue}
	for i, e := range r.entrants {
		local := kube.NewObject(kueueKind("LocalQueue"), metav1.NamespacePublic, fmt.Sprint(name, "-", i))
		spec := map[string]any{"clusterQueue": name}
		if weight := e.local.spec.FairSharing.Weight; weight != nil {
			spec["fairSharing"] = map[string]any{"weight": weight.String()}
		}
		local.Object["spec"] = spec
		objects = append(objects, local)
	}
	return objects
}

// workload lies in a namespace that has no LimitRange.
func (r *race) workload(name, queue string) *kube.Object {
	requests := map[string]any{}
	for each, amount := range r.unit {
		quantity := capacity.Quantity(each, amount)
		requests[string(each)] = quantity.String()
	}
	pod := map[string]any{"restartPolicy": string(corev1.RestartPolicyNever), "containers": []any{map[string]any{"name": "probe", "resources": map[string]any{"requests": requests}}}}
	workload := kube.NewObject(workloadKind, metav1.NamespacePublic, name)
	workload.Object["spec"] = map[string]any{"queueName": queue, "podSets": []any{map[string]any{"name": "main", "count": int64(1), "template": map[string]any{"spec": pod}}}}
	return workload
}

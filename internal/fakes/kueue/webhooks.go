package kueue

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// A LocalQueue of this name takes the jobs of its namespace that name none.
const defaultQueue = "default"

var (
	onCreate = []admissionv1.OperationType{admissionv1.Create}
	onWrite  = []admissionv1.OperationType{admissionv1.Create, admissionv1.Update}
)

func (i integration) webhooks() []sim.Webhook {
	name := strings.ToLower(i.kind.Kind) + ".kb.io"
	return []sim.Webhook{
		{Name: "m" + name, Kind: i.kind, Operations: onCreate, Mutate: suspendQueued},
		{Name: "v" + name, Kind: i.kind, Operations: onWrite, Validate: i.validateJob},
	}
}

func (i integration) validateJob(_ *sim.World, job, old *kube.Object) error {
	if i.validate != nil && job.GetLabels()[QueueLabel] != "" {
		return errors.Join(i.validate(job), keepQueueWhileRunning(job, old))
	}
	return keepQueueWhileRunning(job, old)
}

func queueWebhooks() []sim.Webhook {
	pass := func(*sim.World, *kube.Object) error { return nil }
	return []sim.Webhook{
		{Name: "vclusterqueue.kb.io", Kind: ClusterQueue, Operations: onWrite, Validate: validateClusterQueue},
		// These webhooks change nothing. They exist because, like the real ones, they make writes fail while Kueue is down.
		{Name: "mresourceflavor.kb.io", Kind: ResourceFlavor, Operations: onCreate, Mutate: pass},
		{Name: "mworkload.kb.io", Kind: Workload, Operations: onCreate, Mutate: pass},
		{Name: "mpod.kb.io", Kind: kube.Pod, Operations: onCreate, Mutate: pass},
		{Name: "mdeployment.kb.io", Kind: kube.Deployment, Operations: onWrite, Mutate: pass},
	}
}

func suspendQueued(w *sim.World, job *kube.Object) error {
	if job.GetLabels()[QueueLabel] == "" && !hasQueuedAncestor(w, job) && sim.Get[localQueue](w, job.GetNamespace(), defaultQueue) != nil {
		kube.AddLabels(job, map[string]string{QueueLabel: defaultQueue})
	}
	if isQueued(w, job) && !w.Has(skipSuspend) {
		setSuspend(job, true)
	}
	return nil
}

func keepQueueWhileRunning(job, old *kube.Object) error {
	if old != nil && !kube.Field[bool](job, "spec", "suspend") && job.GetLabels()[QueueLabel] != old.GetLabels()[QueueLabel] {
		return fmt.Errorf("metadata.labels[%s]: Invalid value: %q: field is immutable", QueueLabel, job.GetLabels()[QueueLabel])
	}
	return nil
}

func validateClusterQueue(_ *sim.World, object, _ *kube.Object) error {
	queue, err := kube.Typed[clusterQueue](object)
	problems := []error{err}
	for g, group := range queue.Spec.ResourceGroups {
		for f, flavor := range group.Flavors {
			path := fmt.Sprintf("spec.resourceGroups[%d].flavors[%d].resources", g, f)
			if len(flavor.Resources) != len(group.CoveredResources) {
				problems = append(problems, fmt.Errorf("%s: must have the same number of resources as the coveredResources", path))
			}
			for r, quota := range flavor.Resources {
				if err := quota.validate(group, queue.Spec.CohortName != ""); err != nil {
					problems = append(problems, fmt.Errorf("%s[%d].%w", path, r, err))
				}
			}
		}
	}
	return errors.Join(problems...)
}

func (q resourceQuota) validate(group resourceGroup, inCohort bool) error {
	for name, amount := range map[string]*resource.Quantity{"nominalQuota": &q.NominalQuota, "borrowingLimit": q.BorrowingLimit, "lendingLimit": q.LendingLimit} {
		if amount != nil && amount.Sign() < 0 {
			return fmt.Errorf("%s: must be greater than or equal to 0", name)
		}
	}
	switch {
	case !slices.Contains(group.CoveredResources, q.Name):
		return errors.New("name: must match the name in coveredResources")
	case !inCohort && q.BorrowingLimit != nil:
		return errors.New("borrowingLimit: must be nil when cohort is empty")
	case !inCohort && q.LendingLimit != nil:
		return errors.New("lendingLimit: must be nil when cohort is empty")
	case q.LendingLimit != nil && q.LendingLimit.Cmp(q.NominalQuota) > 0:
		return errors.New("lendingLimit: must be less than or equal to the nominalQuota")
	}
	return nil
}

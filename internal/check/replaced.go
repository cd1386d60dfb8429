package check

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// replacedBy returns the devices that a Replace transformation charges to an output, with the charge for one device.
// An example is GPU memory that stands for GPUs of several sizes. The result is empty if anything else is charged to the output.
func (p *policy) replacedBy(output corev1.ResourceName) capacity.Amounts {
	devices := capacity.Amounts{}
	for _, t := range p.Resources.Transformations {
		factor, isOutput := t.Outputs[output]
		if !isOutput || factor.IsZero() {
			continue
		}
		if t.Strategy != "Replace" || t.MultiplyBy != "" || !isDevice(t.Input) || isBasic(output) || p.isOutput(t.Input) {
			return nil
		}
		devices[t.Input] = kueue.Amount(output, factor)
	}
	return devices
}

// replacedDevices returns the devices that a row's pods request to use its transformed quotas. Each is on its nodes, and fits its quota.
// If no device qualifies, it still returns one, so that the small Job shows why it cannot run.
func (r *row) replacedDevices() (names []corev1.ResourceName) {
	for _, output := range resourcesOf(withoutZeros(only(r.maxQuota, r.quotaOnly.Has))) {
		charges := r.policy.replacedBy(output)
		usable := resourcesOf(only(charges, func(name corev1.ResourceName) bool {
			return r.nodes.sizeOf(r.flavor)[name] > 0 && charges[name] <= r.maxQuota[output]
		}))
		if len(usable) == 0 && len(charges) > 0 {
			usable = resourcesOf(charges)[:1]
		}
		names = append(names, usable...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// checkReplacedQuotas fails a flavor whose quotas stand for more devices than its nodes have.
// It is not known which devices the teams would request, so this only compares sums, and places no pod.
func (r *Result) checkReplacedQuotas() {
	for _, of := range r.rows {
		for _, output := range resourcesOf(of.nominal) {
			if of.runs != yes || !of.quotaOnly.Has(output) || r.hasCheck(of.queue, of.FlavorName, provisioningController) {
				continue
			}
			var size, guaranteed int64
			for name, charge := range r.policy.replacedBy(output) {
				size += of.nodes.sizeOf(of.flavor)[name] * charge
			}
			if size == 0 {
				continue
			}
			members := slices.DeleteFunc(r.members(), func(m *member) bool {
				nominal := m.Quota(of.flavorResource(output)).Nominal
				return nominal == 0 || nominal/noLimitFactor >= size
			})
			for _, m := range members {
				guaranteed += m.Quota(of.flavorResource(output)).Nominal
			}
			if guaranteed > size {
				r.failf(findingID("guarantee", of.FlavorName, string(output)), quotaPos(members[0], of.flavorResource(output)), "%s %s of the flavor %s are promised, and the devices of its nodes count as only %s",
					quantityText(output, guaranteed), output, of.FlavorName, quantityText(output, size))
			}
		}
	}
}

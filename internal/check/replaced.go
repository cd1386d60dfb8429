package check

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// replacedBy returns the devices that pods ask for, and that Kueue charges to a resource in their place, with the charge for one of each.
// It is empty unless the resource comes from such devices alone. An example is GPU memory that stands for GPUs of several sizes.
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
		devices[t.Input] = amountOf(output, factor)
	}
	return devices
}

// replacedDevices returns the devices that a row's pods ask for in order to use its quotas: those that its nodes have and its quotas allow.
// If there is none, it returns one all the same, so that the small Job shows why it cannot run.
func (r *row) replacedDevices() (names []corev1.ResourceName) {
	for _, output := range resourcesOf(withoutZeros(only(r.most, r.counted.Has))) {
		charges := r.policy.replacedBy(output)
		usable := resourcesOf(only(charges, func(name corev1.ResourceName) bool {
			return r.site.sizeOf(r.flavor)[name] > 0 && charges[name] <= r.most[output]
		}))
		if len(usable) == 0 && len(charges) > 0 {
			usable = resourcesOf(charges)[:1]
		}
		names = append(names, usable...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// checkReplacedQuotas fails a flavor whose quotas stand for more devices than its nodes have.
// Which devices the teams would take is open, so this compares sums, and places no pod.
func (r *Result) checkReplacedQuotas() {
	for _, of := range r.rows {
		for _, output := range resourcesOf(of.nominal) {
			if of.runs != yes || !of.counted.Has(output) || r.hasCheck(of.queue, of.share.flavor, provisioningController) {
				continue
			}
			var size, promised int64
			for name, charge := range r.policy.replacedBy(output) {
				size += of.site.sizeOf(of.flavor)[name] * charge
			}
			if size == 0 {
				continue
			}
			holders := slices.DeleteFunc(r.holders(), func(h *holder) bool {
				nominal := h.account(of.pool(output)).nominal
				return nominal == 0 || nominal/noLimitFactor >= size
			})
			for _, h := range holders {
				promised += h.account(of.pool(output)).nominal
			}
			if promised > size {
				r.failf(findingID("guarantee", of.share.flavor, string(output)), holders[0].quotaAt(of.pool(output)), "%s %s of the flavor %s are promised, and the devices of its nodes count as only %s",
					quantityText(output, promised), output, of.share.flavor, quantityText(output, size))
			}
		}
	}
}

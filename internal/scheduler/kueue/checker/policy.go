package checker

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue/trial"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// policy is the part of Kueue's Configuration that the probes and the trials depend on.
type policy struct {
	// namespace is the namespace in which Kueue runs.
	namespace string

	trial.KueueConfig
	FairSharing          *struct{}
	AdmissionFairSharing *struct {
		UsageHalfLifeTime metav1.Duration
		ResourceWeights   map[corev1.ResourceName]float64
	}
	ManagedJobsNamespaceSelector *metav1.LabelSelector
	Resources                    struct {
		ExcludeResourcePrefixes []string
		QuotaCheckStrategy      string
		Transformations         []transformation
		DeviceClassMappings     []struct{ Name corev1.ResourceName }
	}
}

// transformation charges a request of one resource to the quotas of others.
type transformation struct {
	Input, MultiplyBy corev1.ResourceName
	Strategy          string
	Outputs           corev1.ResourceList
}

func readPolicy(kueueProfile profile.Component) (p policy) {
	data, _ := json.Marshal(kueueProfile.Settings["config"])
	// Ignore the error: Kueue will refuse such a Configuration when it starts.
	_ = json.Unmarshal(data, &p)
	p.namespace = kueueProfile.Namespace
	// Append the profile's "frameworks" setting to the Configuration's list. If the Configuration has no list, all integrations are already enabled.
	if listed := &p.Integrations.Frameworks; len(*listed) > 0 {
		for _, name := range kube.Field[[]any](&kube.Object{Object: kueueProfile.Settings}, "frameworks") {
			*listed = append(*listed, fmt.Sprint(name))
		}
	}
	return p
}

// ignores reports whether Kueue charges no quota for a resource, even if a queue covers it.
func (p *policy) ignores(name corev1.ResourceName) bool {
	return slices.ContainsFunc(p.Resources.ExcludeResourcePrefixes, func(prefix string) bool { return strings.HasPrefix(string(name), prefix) }) ||
		slices.ContainsFunc(p.Resources.Transformations, func(t transformation) bool {
			return t.Input == name && t.Strategy == "Replace" && !p.isOutput(name)
		})
}

// allowsUncovered reports whether Kueue admits work that asks for a resource which its queue does not cover.
func (p *policy) allowsUncovered(name corev1.ResourceName) bool {
	return p.Resources.QuotaCheckStrategy == "IgnoreUndeclared" || p.ignores(name)
}

func (p *policy) isOutput(name corev1.ResourceName) bool {
	return slices.ContainsFunc(p.Resources.Transformations, func(t transformation) bool {
		_, has := t.Outputs[name]
		return has
	})
}

// countsAsUsage reports whether admission fair sharing counts a resource towards a LocalQueue's usage.
func (p *policy) countsAsUsage(name corev1.ResourceName) bool {
	if p.AdmissionFairSharing == nil || p.AdmissionFairSharing.UsageHalfLifeTime.Duration == 0 {
		return false
	}
	weight, isGiven := p.AdmissionFairSharing.ResourceWeights[name]
	return !isGiven || weight > 0
}

// implied returns the outputs of the transformations for a pod's requests.
func (p *policy) implied(requests capacity.Amounts) capacity.Amounts {
	inUnits := func(name corev1.ResourceName) float64 {
		quantity := capacity.Quantity(name, requests[name])
		return quantity.AsApproximateFloat64()
	}
	charged := capacity.Amounts{}
	for _, t := range p.Resources.Transformations {
		input := inUnits(t.Input)
		if requests[t.MultiplyBy] > 0 {
			input *= inUnits(t.MultiplyBy)
		}
		for name, factor := range t.Outputs {
			if name != t.Input {
				charged[name] += roundUp(name, input*factor.AsApproximateFloat64())
			}
		}
	}
	return capacity.WithoutZeros(charged)
}

// isDerived reports whether pods are charged for a resource that they do not request by name: a transformation's output, or a DRA device.
func (c *configuration) isDerived(name corev1.ResourceName) bool {
	isMapped := slices.ContainsFunc(c.policy.Resources.DeviceClassMappings, func(m struct{ Name corev1.ResourceName }) bool { return m.Name == name })
	return !capacity.IsBasic(name) && (c.policy.isOutput(name) || isMapped || c.deviceClassResources.Has(name))
}

// isRequested reports whether pods request a resource by name.
func (c *configuration) isRequested(name corev1.ResourceName) bool {
	return !c.isDerived(name) && capacity.IsRequestable(name)
}

// replacedBy returns the devices that a Replace transformation charges to an output, each with the charge for one device. For example, GPUs of several sizes
// may all be charged as GPU memory. The result is empty if anything else is charged to the output.
func (p *policy) replacedBy(output corev1.ResourceName) capacity.Amounts {
	devices := capacity.Amounts{}
	for _, t := range p.Resources.Transformations {
		factor, isOutput := t.Outputs[output]
		if !isOutput || factor.IsZero() {
			continue
		}
		if t.Strategy != "Replace" || t.MultiplyBy != "" || !capacity.IsDevice(t.Input) || capacity.IsBasic(output) || p.isOutput(t.Input) {
			return nil
		}
		devices[t.Input] = kueue.Amount(output, factor)
	}
	return devices
}

// roundUp converts a number of CPUs, bytes or devices to an amount.
func roundUp(name corev1.ResourceName, value float64) int64 {
	if name == corev1.ResourceCPU {
		value *= 1000
	}
	// Subtract a tiny number, so that the floating-point error in a product such as 0.1 * 30 is not rounded up.
	return int64(math.Ceil(min(value-1e-9, kueue.MaxAmount)))
}

package capacity

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// DivideUp divides and rounds up.
func DivideUp(amount, size int64) int64 { return (amount + size - 1) / size }

// Sum adds amounts. It always returns a new map.
func Sum(all ...Amounts) Amounts {
	total := Amounts{}
	for _, amounts := range all {
		total.Add(amounts, 1)
	}
	return total
}

// WithoutZeros returns the amounts that are above zero.
func WithoutZeros(amounts Amounts) Amounts {
	return Only(amounts, func(name corev1.ResourceName) bool { return amounts[name] > 0 })
}

// Names returns the resources of some amounts, sorted.
func Names(amounts Amounts) []corev1.ResourceName {
	return slices.Sorted(maps.Keys(amounts))
}

// Basics are the resources that every real pod asks for.
var Basics = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}

// IsBasic reports whether a resource is one of Basics.
func IsBasic(name corev1.ResourceName) bool { return slices.Contains(Basics, name) }

// IsDevice reports whether probes use separate pods for a resource. Huge pages count as a device, since often only some nodes have them.
func IsDevice(name corev1.ResourceName) bool {
	return !IsBasic(name) && name != corev1.ResourceEphemeralStorage && name != corev1.ResourcePods
}

// SmallAmount returns how much of a resource a small pod requests.
func SmallAmount(name corev1.ResourceName) int64 {
	switch name {
	case corev1.ResourceCPU:
		return 100
	case corev1.ResourceMemory, corev1.ResourceEphemeralStorage:
		return 32 << 20
	}
	return UnitOf(name)
}

// WholeUnits rounds an amount down to what pods can ask for.
func WholeUnits(name corev1.ResourceName, amount int64) int64 {
	return amount / UnitOf(name) * UnitOf(name)
}

// Only returns the amounts of the resources that keep selects.
func Only(amounts Amounts, keep func(corev1.ResourceName) bool) Amounts {
	kept := Amounts{}
	for name, amount := range amounts {
		if keep(name) {
			kept[name] = amount
		}
	}
	return kept
}

// JoinNames is strings.Join for the names of resources.
func JoinNames(names []corev1.ResourceName, separator string) string {
	return strings.Join(lists.Map(names, func(name corev1.ResourceName) string { return string(name) }), separator)
}

// UnitOf returns the smallest step of a request: the page size for huge pages, and otherwise 1.
func UnitOf(name corev1.ResourceName) int64 {
	if page, isPages := strings.CutPrefix(string(name), corev1.ResourceHugePagesPrefix); isPages {
		if size, err := resource.ParseQuantity(page); err == nil && size.Value() > 0 {
			return size.Value()
		}
	}
	return 1
}

// QuantityText formats an amount. For bytes it uses the shorter of the binary and the decimal form, such as 64Gi or 64G.
func QuantityText(name corev1.ResourceName, amount int64) string {
	if name == corev1.ResourceCPU {
		return strconv.FormatFloat(float64(amount)/1000, 'f', -1, 64)
	}
	// An extended resource is formatted as bytes if it is a multiple of 1Mi, as GPU memory is.
	if !IsBytes(name) && amount%(1<<20) != 0 {
		return strconv.FormatInt(amount, 10)
	}
	binary, decimal := resource.NewQuantity(amount, resource.BinarySI).String(), resource.NewQuantity(amount, resource.DecimalSI).String()
	if len(decimal) < len(binary) {
		return decimal
	}
	return binary
}

// Describe lists amounts, as in "10 cpu, 64Gi memory".
func Describe(amounts Amounts) string { return DescribePart(amounts, amounts) }

// DescribePart is like Describe, and shows a shortfall, as in "8 of 10 cpu".
func DescribePart(got, wanted Amounts) string {
	var parts []string
	for _, name := range Names(WithoutZeros(wanted)) {
		text := QuantityText(name, wanted[name]) + " " + string(name)
		if got[name] < wanted[name] {
			text = QuantityText(name, got[name]) + " of " + text
		}
		parts = append(parts, text)
	}
	return cmp.Or(strings.Join(parts, ", "), "0")
}

// RoundStep returns a round amount of a resource: one CPU, one GiB or one device.
func RoundStep(name corev1.ResourceName) int64 {
	switch {
	case name == corev1.ResourceCPU:
		return 1000
	case IsBytes(name):
		return 1 << 30
	}
	return 1
}

// MinMemory is the least memory with which a container can start. A smaller quota most likely lacks its unit.
const MinMemory = 1 << 20

// IsRequestable reports whether Kubernetes lets a pod ask for a resource of this name.
func IsRequestable(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || IsBytes(name) || strings.Contains(string(name), "/")
}

// UsualName returns the resource that an informal name such as gpu stands for, or "".
func UsualName(name corev1.ResourceName) corev1.ResourceName {
	return map[string]corev1.ResourceName{
		"cpu": "cpu", "cpus": "cpu", "memory": "memory", "mem": "memory", "gpu": "nvidia.com/gpu", "gpus": "nvidia.com/gpu", "tpu": "google.com/tpu",
	}[strings.ToLower(string(name))]
}

package check

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

func divideUp(amount, size int64) int64 { return (amount + size - 1) / size }

func sum(all ...capacity.Amounts) capacity.Amounts {
	total := capacity.Amounts{}
	for _, amounts := range all {
		total.Add(amounts, 1)
	}
	return total
}

func withoutZeros(amounts capacity.Amounts) capacity.Amounts {
	return only(amounts, func(name corev1.ResourceName) bool { return amounts[name] > 0 })
}

func resourcesOf(amounts capacity.Amounts) []corev1.ResourceName {
	return slices.Sorted(maps.Keys(amounts))
}

// basics are the resources that every real pod asks for.
var basics = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}

func isBasic(name corev1.ResourceName) bool { return slices.Contains(basics, name) }

// isDevice reports whether probes use separate pods for a resource. Huge pages count as a device, since often only some nodes have them.
func isDevice(name corev1.ResourceName) bool {
	return !isBasic(name) && name != corev1.ResourceEphemeralStorage && name != corev1.ResourcePods
}

// smallAmount returns how much of a resource a small pod requests.
func smallAmount(name corev1.ResourceName) int64 {
	switch name {
	case corev1.ResourceCPU:
		return 100
	case corev1.ResourceMemory, corev1.ResourceEphemeralStorage:
		return 32 << 20
	}
	return unitOf(name)
}

// roundUp converts a number of CPUs, bytes or devices to an amount.
func roundUp(name corev1.ResourceName, value float64) int64 {
	if name == corev1.ResourceCPU {
		value *= 1000
	}
	// Subtract a tiny number, so that the floating-point error in a product such as 0.1 * 30 is not rounded up.
	return int64(math.Ceil(min(value-1e-9, kueue.MaxAmount)))
}

// wholeUnits rounds an amount down to what pods can ask for.
func wholeUnits(name corev1.ResourceName, amount int64) int64 {
	return amount / unitOf(name) * unitOf(name)
}

func only(amounts capacity.Amounts, keep func(corev1.ResourceName) bool) capacity.Amounts {
	kept := capacity.Amounts{}
	for name, amount := range amounts {
		if keep(name) {
			kept[name] = amount
		}
	}
	return kept
}

func joinNames(names []corev1.ResourceName, separator string) string {
	return strings.Join(lists.Map(names, func(name corev1.ResourceName) string { return string(name) }), separator)
}

// unitOf returns the smallest step of a request: the page size for huge pages, and otherwise 1.
func unitOf(name corev1.ResourceName) int64 {
	if page, isPages := strings.CutPrefix(string(name), corev1.ResourceHugePagesPrefix); isPages {
		if size, err := resource.ParseQuantity(page); err == nil && size.Value() > 0 {
			return size.Value()
		}
	}
	return 1
}

// quantityText formats an amount. For bytes it uses the shorter of the binary and the decimal form, such as 64Gi or 64G.
func quantityText(name corev1.ResourceName, amount int64) string {
	if name == corev1.ResourceCPU {
		return strconv.FormatFloat(float64(amount)/1000, 'f', -1, 64)
	}
	// An extended resource is formatted as bytes if it is a multiple of 1Mi, as GPU memory is.
	if !capacity.IsBytes(name) && amount%(1<<20) != 0 {
		return strconv.FormatInt(amount, 10)
	}
	binary, decimal := resource.NewQuantity(amount, resource.BinarySI).String(), resource.NewQuantity(amount, resource.DecimalSI).String()
	if len(decimal) < len(binary) {
		return decimal
	}
	return binary
}

// describe lists amounts, as in "10 cpu, 64Gi memory".
func describe(amounts capacity.Amounts) string { return describePart(amounts, amounts) }

// describePart is like describe, and shows a shortfall, as in "8 of 10 cpu".
func describePart(got, wanted capacity.Amounts) string {
	var parts []string
	for _, name := range resourcesOf(withoutZeros(wanted)) {
		text := quantityText(name, wanted[name]) + " " + string(name)
		if got[name] < wanted[name] {
			text = quantityText(name, got[name]) + " of " + text
		}
		parts = append(parts, text)
	}
	return cmp.Or(strings.Join(parts, ", "), "0")
}

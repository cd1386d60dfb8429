package check

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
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
	amounts = sum(amounts)
	maps.DeleteFunc(amounts, func(_ corev1.ResourceName, amount int64) bool { return amount <= 0 })
	return amounts
}

func resourcesOf(amounts capacity.Amounts) []corev1.ResourceName {
	return slices.Sorted(maps.Keys(amounts))
}

func isBytes(name corev1.ResourceName) bool {
	return name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// unitOf is the least by which a pod's request can differ.
func unitOf(name corev1.ResourceName) int64 {
	if page, isPages := strings.CutPrefix(string(name), corev1.ResourceHugePagesPrefix); isPages {
		if size, err := resource.ParseQuantity(page); err == nil && size.Value() > 0 {
			return size.Value()
		}
	}
	return 1
}

// quantityText is the shorter of an amount's spellings, such as 64Gi or 64G.
func quantityText(name corev1.ResourceName, amount int64) string {
	if !isBytes(name) {
		if name == corev1.ResourceCPU {
			return strconv.FormatFloat(float64(amount)/1000, 'f', -1, 64)
		}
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

// describePart is describe for what was got of the wanted amounts, as in "8 of 10 cpu".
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

package expr

import (
	"fmt"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// fits reports whether pods with these requests can all be placed on nodes with these capacities.
func fits(nodeList, requestList ref.Val) ref.Val {
	nodes, err := readAmounts(nodeList, false)
	if err != nil {
		return types.WrapErr(fmt.Errorf("fits(): %w", err))
	}
	requests, err := readAmounts(requestList, true)
	if err != nil {
		return types.WrapErr(fmt.Errorf("fits(): %w", err))
	}
	return types.Bool(capacity.Fit(nodes, requests))
}

func readAmounts(list ref.Val, cpuInCores bool) (all []capacity.Amounts, err error) {
	items, err := plain(list)
	if err != nil {
		return nil, err
	}
	for _, item := range items.([]any) {
		fields, ok := item.(map[string]any)
		if !ok {
			return nil, fmt.Errorf("%v is not a map of resources", item)
		}
		read := capacity.Amounts{}
		for name, value := range fields {
			quantity, err := resource.ParseQuantity(fmt.Sprint(value))
			if err != nil {
				return nil, fmt.Errorf("%v is not a quantity", value)
			}
			read[corev1.ResourceName(name)] = quantity.Value()
			if name == "cpu" && cpuInCores {
				read[corev1.ResourceCPU] = quantity.MilliValue()
			}
		}
		all = append(all, read)
	}
	return all, nil
}

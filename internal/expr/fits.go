package expr

import (
	"errors"
	"fmt"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/api/resource"
)

// amounts have CPU in thousandths, and all else in whole units, as the variable nodes has them.
type amounts map[string]int64

// fits reports whether pods with these requests can all be placed into rooms, such as the nodes' allocatable.
func fits(roomList, requestList ref.Val) ref.Val {
	rooms, roomErr := readAmounts(roomList, false)
	requests, requestErr := readAmounts(requestList, true)
	if err := errors.Join(roomErr, requestErr); err != nil {
		return types.WrapErr(fmt.Errorf("fits(): %w", err))
	}
	slices.SortStableFunc(requests, func(a, b amounts) int { return int(b["memory"] - a["memory"]) })
	for _, request := range requests {
		i := slices.IndexFunc(rooms, request.within)
		if i < 0 {
			return types.False
		}
		for name, amount := range request {
			rooms[i][name] -= amount
		}
	}
	return types.True
}

func (a amounts) within(room amounts) bool {
	for name, amount := range a {
		if amount > room[name] {
			return false
		}
	}
	return true
}

func readAmounts(list ref.Val, cpuInCores bool) (all []amounts, err error) {
	items, err := native(list)
	if err != nil {
		return nil, err
	}
	for _, item := range items.([]any) {
		fields, ok := item.(map[string]any)
		if !ok {
			return nil, fmt.Errorf("%v is not a map of resources", item)
		}
		read := amounts{}
		for name, value := range fields {
			quantity, err := resource.ParseQuantity(fmt.Sprint(value))
			if err != nil {
				return nil, fmt.Errorf("%v is not a quantity", value)
			}
			if read[name] = quantity.Value(); name == "cpu" && cpuInCores {
				read[name] = quantity.MilliValue()
			}
		}
		all = append(all, read)
	}
	return all, nil
}

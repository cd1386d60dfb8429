package trace

import (
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// Shape is what a job asks for.
type Shape struct {
	Pods int64
	// Requests are those of each pod. No amount is zero.
	Requests capacity.Amounts
	// Priority is an integer, the name of a class, or empty.
	Priority     string
	NodeSelector labels.Set
	// Topology is the node label of the topology level within which all pods must run. It may be empty.
	Topology string
}

// shapes holds one copy of each shape, since a million jobs have few different ones.
type shapes map[string]*Shape

func (s shapes) intern(shape Shape) *Shape {
	maps.DeleteFunc(shape.Requests, func(_ corev1.ResourceName, amount int64) bool { return amount == 0 })
	key := fmt.Sprint(shape.Pods, "|", shape.Requests, "|", shape.Priority, "|", shape.NodeSelector, "|", shape.Topology)
	if s[key] == nil {
		shape.Priority, shape.Topology = strings.Clone(shape.Priority), strings.Clone(shape.Topology)
		s[key] = &shape
	}
	return s[key]
}

// isDevice reports whether a resource comes in whole pieces.
func isDevice(name corev1.ResourceName) bool {
	return name == GPU || strings.Contains(string(name), "/")
}

const unequalPods = "These jobs have pods of different sizes, and were played with equal pods that ask for the same total"

// spread divides a job's total requests among equal pods. It takes the wanted number of pods if each gets whole devices.
// Otherwise it takes the next larger number for which that is true, or the largest one.
func spread(total capacity.Amounts, wanted int64) (pods int64, each capacity.Amounts) {
	var divisor int64
	for name, amount := range total {
		for isDevice(name) && amount > 0 {
			divisor, amount = amount, divisor%amount
		}
	}
	pods = wanted
	if divisor > 0 {
		for pods = min(wanted, divisor); divisor%pods != 0 && pods <= MaxPods; {
			pods++
		}
	}
	each = capacity.Amounts{}
	for name, amount := range total {
		// Round down, so that a job which has filled its quota exactly still fits.
		each[name] = amount / pods
	}
	return pods, each
}

package check

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check/usercluster"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// ReadNodes reads the output of kubectl get nodes -o yaml, or the same as JSON. A node that is listed twice counts once.
func ReadNodes(name string, from io.Reader) ([]profile.NodeGroup, error) {
	// A real node lists kilobytes of images and conditions, so allow this file to be far larger than other input files.
	const limit = 64 << 20
	documents, err := yamlfile.ReadUpTo(name, from, limit)
	if err != nil {
		return nil, err
	}
	var groups []profile.NodeGroup
	type entry struct {
		group profile.NodeGroup
		at    yamlfile.Pos
	}
	seen := map[string]entry{}
	for _, document := range yamlfile.UnwrapLists(documents) {
		if kind := document.Get("kind").Text(); kind != "Node" && (kind != "" || document.Get("status") == nil) {
			return nil, document.Errorf("want a Node, as kubectl get nodes -o yaml prints them")
		}
		var node corev1.Node
		for _, part := range []struct {
			path   []string
			target any
		}{
			{[]string{"metadata", "name"}, &node.Name}, {[]string{"metadata", "labels"}, &node.Labels},
			{[]string{"spec", "taints"}, &node.Spec.Taints}, {[]string{"spec", "unschedulable"}, &node.Spec.Unschedulable},
			{[]string{"status", "capacity"}, &node.Status.Capacity}, {[]string{"status", "allocatable"}, &node.Status.Allocatable},
			{[]string{"status", "conditions"}, &node.Status.Conditions},
		} {
			if err := document.Get(part.path...).Decode(part.target); err != nil {
				return nil, err
			}
		}
		if len(node.Status.Allocatable) == 0 {
			node.Status.Allocatable = node.Status.Capacity
		}
		if len(node.Status.Allocatable) == 0 {
			return nil, document.Errorf("the Node %s has no status.allocatable", node.Name)
		}
		group := groupOf(&node, capacity.Of(node.Status.Allocatable))
		switch first, isRepeated := seen[node.Name]; {
		case isRepeated && node.Name != "" && sameNode(first.group, group):
		case isRepeated && node.Name != "":
			return nil, document.Errorf("the Node %s is also at %s, with other labels, taints, resources or readiness; keep one of them", node.Name, first.at)
		case len(groups) == profile.MaxNodes:
			return nil, document.Errorf("there are more nodes than the limit of %d", profile.MaxNodes)
		default:
			groups, seen[node.Name] = append(groups, group), entry{group, document.Pos}
		}
	}
	if len(groups) == 0 {
		return nil, fmt.Errorf("%s holds no Node", name)
	}
	return groups, nil
}

// ReadLiveNodes reads a cluster's nodes, and subtracts the requests of DaemonSet and static pods. It writes nothing.
func ReadLiveNodes(ctx context.Context, client kubernetes.Interface) ([]profile.NodeGroup, error) {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	taken := map[string]capacity.Amounts{}
	err = usercluster.EachPod(ctx, client, func(pod *corev1.Pod, belongsToNode bool) {
		if belongsToNode {
			taken[pod.Spec.NodeName] = capacity.Sum(taken[pod.Spec.NodeName], capacity.Requests(pod))
		}
	})
	if apierrors.IsForbidden(err) {
		progress.Say("the pods cannot be read, so DaemonSets are assumed to need no room: %v", err)
	} else if err != nil {
		return nil, err
	}
	groups := []profile.NodeGroup{}
	for _, node := range nodes.Items {
		free := capacity.Of(node.Status.Allocatable)
		free.Add(taken[node.Name], -1)
		groups = append(groups, groupOf(&node, free))
	}
	return groups, nil
}

// sameNode compares amounts by value, and taints in any order.
func sameNode(a, b profile.NodeGroup) bool {
	sameTaints := sets.New(a.Taints...).Equal(sets.New(b.Taints...))
	a.Taints, b.Taints = nil, nil
	return sameTaints && equality.Semantic.DeepEqual(a, b)
}

// groupOf returns a group of one node that is a copy of the given node, with free as its allocatable resources.
func groupOf(node *corev1.Node, free capacity.Amounts) profile.NodeGroup {
	group := profile.NodeGroup{
		Allocatable: corev1.ResourceList{corev1.ResourceCPU: {}, corev1.ResourceMemory: {}}, Labels: maps.Clone(node.Labels),
		Cordoned: node.Spec.Unschedulable, NotReady: len(node.Status.Conditions) > 0 && !capacity.Ready(node),
	}
	for name, amount := range free {
		group.Allocatable[name] = capacity.Quantity(name, max(amount, 0))
	}
	for _, taint := range node.Spec.Taints {
		// Skip these taints, because the local cluster derives them from the node's state.
		if !slices.Contains([]string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable}, taint.Key) {
			group.Taints = append(group.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
		}
	}
	return group
}

// WithHostnames splits the groups into single nodes, and gives each a hostname that is the same in every check. Probes select nodes by hostname.
func WithHostnames(groups []profile.NodeGroup) (nodes []profile.NodeGroup) {
	for _, group := range groups {
		for range max(group.Count, 1) {
			node := group
			node.Count = 0
			node.Labels = labels.Merge(labels.Set{corev1.LabelHostname: fmt.Sprintf("node-%d", len(nodes)+1)}, group.Labels)
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// NoteInventedNodes says which nodes were invented.
func (f *Findings) NoteInventedNodes(groups []profile.NodeGroup) {
	var parts []string
	for _, group := range groups {
		size := capacity.Of(group.Allocatable)
		delete(size, corev1.ResourcePods)
		parts = append(parts, fmt.Sprintf("%d with %s", group.Count, capacity.Describe(size)))
	}
	f.Notef("No nodes were given, so these were invented to suit the quotas: %s. Give yours with --nodes.", cmp.Or(strings.Join(parts, "; "), "none"))
}

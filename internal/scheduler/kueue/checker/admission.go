package checker

import (
	"context"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// The controllers of admission checks that are part of Kueue.
const (
	multiKueueController   = kueue.Group + "/multikueue"
	provisioningController = kueue.Group + "/provisioning-request"
)

// autoscalerComponent is the component that installs the ProvisioningRequest CRD. Kueue starts its provisioning controller only if that CRD exists.
const autoscalerComponent = "cluster-autoscaler"

// checksPos returns the position of a ClusterQueue's admission checks.
func checksPos(queue *member) yamlfile.Pos {
	if queue.Source.Get("spec", "admissionChecks") != nil {
		return queue.Source.At("spec.admissionChecks")
	}
	return queue.Source.At("spec.admissionChecksStrategy")
}

// controllerOf returns the controllerName of an AdmissionCheck, or "" if the files have no such AdmissionCheck.
func (c *configuration) controllerOf(check string) string {
	if d := c.Find(kueue.AdmissionCheck.Kind, check); d != nil {
		return d.Get("spec", "controllerName").Text()
	}
	return ""
}

func isKueueController(controller string) bool { return strings.HasPrefix(controller, kueue.Group+"/") }

// hasCheck reports whether a queue's work on a flavor must pass an admission check of the given controller.
func (c *configuration) hasCheck(queue *member, flavor, controller string) bool {
	return slices.ContainsFunc(queue.AdmissionChecks(), func(ref kueue.AdmissionCheckRef) bool {
		return c.controllerOf(ref.Name) == controller && (len(ref.OnFlavors) == 0 || slices.Contains(ref.OnFlavors, flavor))
	})
}

// componentsForChecks returns the components that must be installed for Kueue to activate the admission checks.
func (c *configuration) componentsForChecks() []string {
	if slices.ContainsFunc(c.NamesOf(kueue.AdmissionCheck.Kind), func(name string) bool { return c.controllerOf(name) == provisioningController }) {
		return []string{autoscalerComponent}
	}
	return nil
}

// expectedInactivity matches the parts of an inactive queue's message that are handled separately: a stopPolicy, and inactive admission checks.
var expectedInactivity = regexp.MustCompile(`Can't admit new workloads:|is stopped|references inactive AdmissionCheck\(s\): \S+|[,. ]`)

// findInactiveQueues waits for the Active condition of each ClusterQueue, and records the inactive ones.
// It then removes the admission checks from the others, so that their work can be admitted.
func (m *measurer) findInactiveQueues(ctx context.Context) error {
	queues := byName(m.clusterQueues)
	// Even a valid queue is inactive until Kueue has seen all its objects, so wait much longer for a queue that the files give no reason to be inactive.
	isActive := func(i int) bool { return m.inactiveReason(queues[i]) == "" }
	if err := m.cluster.waitForAll(ctx, stallTimeout, len(queues), func(i int) bool {
		_, isMissing := m.missingReference(queues[i])
		return isActive(i) || isMissing && m.cluster.activeCondition(kueue.ClusterQueue, queues[i].Name).Status != "" || strings.Contains(m.inactiveReason(queues[i]), "Cannot ")
	}); err != nil {
		return err
	}
	if err := m.cluster.waitForAll(ctx, quietTime, len(queues), isActive); err != nil {
		return err
	}
	m.inactive = map[*member]string{}
	var passed []*member
	for _, queue := range queues {
		if reason := m.inactiveReason(queue); reason != "" {
			m.inactive[queue] = reason
		} else if len(queue.AdmissionChecks()) > 0 {
			passed = append(passed, queue)
		}
	}
	for _, queue := range passed {
		names := lists.Map(queue.AdmissionChecks(), func(ref kueue.AdmissionCheckRef) string { return ref.Name })
		m.Warnf(check.FindingID("admission-checks", queue.Name), checksPos(queue),
			"the admission checks of the %s were assumed to pass, because they depend on something outside the files: %s", queue.Source, strings.Join(names, ", "))
		removeChecks(lists.Find(m.applied, func(o *kube.Object) bool { return o.GetKind() == kueue.ClusterQueue.Kind && o.GetName() == queue.Name }))
		if err := m.cluster.patchQueue(ctx, queue.Name, map[string]any{"admissionChecksStrategy": nil}); err != nil {
			return err
		}
	}
	return m.cluster.waitForAll(ctx, stallTimeout, len(passed), func(i int) bool {
		return isStopped(passed[i].Spec.StopPolicy) || m.cluster.activeCondition(kueue.ClusterQueue, passed[i].Name).Status == metav1.ConditionTrue
	})
}

// inactiveReason returns Kueue's reason why a ClusterQueue is inactive. It returns "" if the queue is active, or if the only causes are its stopPolicy and
// admission checks that are assumed to pass.
func (m *measurer) inactiveReason(queue *member) string {
	active := m.cluster.activeCondition(kueue.ClusterQueue, queue.Name)
	switch {
	case active.Status == metav1.ConditionTrue:
		return ""
	case active.Status == "":
		return "nothing about the ClusterQueue"
	case expectedInactivity.ReplaceAllString(active.Message, "") != "":
		return active.Message
	}
	if _, reason := m.inactiveCheck(queue); reason != "" {
		return active.Message + " " + reason
	}
	return ""
}

// inactiveCheck returns an AdmissionCheck of the queue that one of Kueue's controllers has not activated, and the reason.
// Checks of other controllers are assumed to be active, and so is a MultiKueue check that only lacks worker clusters.
func (m *measurer) inactiveCheck(queue *member) (_ *check.Document, reason string) {
	for _, ref := range queue.AdmissionChecks() {
		active := m.cluster.activeCondition(kueue.AdmissionCheck, ref.Name)
		switch {
		case !isKueueController(m.controllerOf(ref.Name)), active.Status == metav1.ConditionTrue, active.Reason == "NoUsableClusters":
		case active.Status == "":
			return m.Find(kueue.AdmissionCheck.Kind, ref.Name), "No controller has reported on the check."
		default:
			return m.Find(kueue.AdmissionCheck.Kind, ref.Name), active.Message
		}
	}
	return nil, ""
}

func removeChecks(queue *kube.Object) {
	unstructured.RemoveNestedField(queue.Object, "spec", "admissionChecks")
	unstructured.RemoveNestedField(queue.Object, "spec", "admissionChecksStrategy")
}

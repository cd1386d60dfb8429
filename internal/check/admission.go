package check

import (
	"context"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// The controllers of admission checks that are part of Kueue.
const (
	multiKueueController   = kueueGroup + "/multikueue"
	provisioningController = kueueGroup + "/provisioning-request"
)

// autoscalerComponent has the CRD without which Kueue does not start its provisioning controller.
const autoscalerComponent = "cluster-autoscaler"

var admissionCheckKind = kueueKind("AdmissionCheck")

// checkUse is one admission check of a ClusterQueue.
type checkUse struct {
	name string
	// flavors is empty if it applies to all.
	flavors []string
}

func checksOf(queue *document) (uses []checkUse) {
	for _, check := range queue.Get("spec", "admissionChecks").List() {
		uses = append(uses, checkUse{name: check.Text()})
	}
	for _, check := range queue.Get("spec", "admissionChecksStrategy", "admissionChecks").List() {
		use := checkUse{name: check.Get("name").Text()}
		for _, flavor := range check.Get("onFlavors").List() {
			use.flavors = append(use.flavors, flavor.Text())
		}
		uses = append(uses, use)
	}
	return uses
}

func checksField(queue *document) string {
	if queue.Get("spec", "admissionChecks") != nil {
		return "spec.admissionChecks"
	}
	return "spec.admissionChecksStrategy"
}

// controllerOf is empty if the files have no such AdmissionCheck.
func (c *configuration) controllerOf(check string) string {
	if d := c.find(admissionCheckKind.Kind, check); d != nil {
		return d.Get("spec", "controllerName").Text()
	}
	return ""
}

func isKueues(controller string) bool { return strings.HasPrefix(controller, kueueGroup+"/") }

// hasCheck reports whether a queue's work on a flavor needs a check of some controller.
func (c *configuration) hasCheck(queue *holder, flavor, controller string) bool {
	return slices.ContainsFunc(checksOf(queue.document), func(use checkUse) bool {
		return c.controllerOf(use.name) == controller && (len(use.flavors) == 0 || slices.Contains(use.flavors, flavor))
	})
}

// componentsForChecks returns what the cluster needs besides Kueue, so that Kueue judges the admission checks.
func (c *configuration) componentsForChecks() []string {
	if slices.ContainsFunc(c.namesOf(admissionCheckKind.Kind), func(name string) bool { return c.controllerOf(name) == provisioningController }) {
		return []string{autoscalerComponent}
	}
	return nil
}

// expectedInactivity matches the parts of Kueue's reason for an inactive queue that are judged apart: a hold, and the state of its checks.
var expectedInactivity = regexp.MustCompile(`Can't admit new workloads:|is stopped|references inactive AdmissionCheck\(s\): \S+|[,. ]`)

// judgeQueues waits for Kueue's verdict on each ClusterQueue, as it is written. It then takes the admission checks off those that are sound.
func (m *measurer) judgeQueues(ctx context.Context) error {
	queues := byName(m.clusterQueues)
	// A sound queue is inactive too, until Kueue has seen all that it needs. So a verdict that the files do not explain is given far more time.
	isSound := func(i int) bool { return m.whyBroken(queues[i]) == "" }
	if err := m.kueue.awaitAll(ctx, patience, len(queues), func(i int) bool {
		_, isMissing := m.missingFor(queues[i])
		return isSound(i) || isMissing && m.kueue.condition(clusterQueueKind, queues[i].name, "Active").Status != "" || strings.Contains(m.whyBroken(queues[i]), "Cannot ")
	}); err != nil {
		return err
	}
	if err := m.kueue.awaitAll(ctx, restTime, len(queues), isSound); err != nil {
		return err
	}
	m.broken = map[*holder]string{}
	var passed []*holder
	for _, queue := range queues {
		if reason := m.whyBroken(queue); reason != "" {
			m.broken[queue] = reason
		} else if len(checksOf(queue.document)) > 0 {
			passed = append(passed, queue)
		}
	}
	for _, queue := range passed {
		var names []string
		for _, use := range checksOf(queue.document) {
			names = append(names, use.name)
		}
		m.warnf(findingID("admission-checks", queue.name), queue.at(checksField(queue.document)),
			"the admission checks of the %s were taken to pass, because what they wait for lies outside the files: %s", queue.document, strings.Join(names, ", "))
		object := m.applied[slices.IndexFunc(m.applied, func(o *kube.Object) bool { return o.GetKind() == clusterQueueKind.Kind && o.GetName() == queue.name })]
		removeChecks(object)
		if err := m.kueue.patchQueue(ctx, queue.name, map[string]any{"admissionChecksStrategy": nil}); err != nil {
			return err
		}
	}
	return m.kueue.awaitAll(ctx, patience, len(passed), func(i int) bool {
		return isStopped(passed[i].spec.StopPolicy) || m.kueue.condition(clusterQueueKind, passed[i].name, "Active").Status == metav1.ConditionTrue
	})
}

// whyBroken returns Kueue's reason why a ClusterQueue would admit nothing, even if it were not held and its checks passed. It is empty for a sound queue.
func (m *measurer) whyBroken(queue *holder) string {
	active := m.kueue.condition(clusterQueueKind, queue.name, "Active")
	switch {
	case active.Status == metav1.ConditionTrue:
		return ""
	case active.Status == "":
		return "nothing about the ClusterQueue"
	case expectedInactivity.ReplaceAllString(active.Message, "") != "":
		return active.Message
	}
	if _, reason := m.brokenCheck(queue); reason != "" {
		return active.Message + " " + reason
	}
	return ""
}

// brokenCheck returns an AdmissionCheck of a queue that Kueue's own controllers do not activate, and their reason.
// Another controller's check is taken to be active, and so is one that only lacks its worker clusters.
func (m *measurer) brokenCheck(queue *holder) (_ *document, reason string) {
	for _, use := range checksOf(queue.document) {
		active := m.kueue.condition(admissionCheckKind, use.name, "Active")
		switch {
		case !isKueues(m.controllerOf(use.name)), active.Status == metav1.ConditionTrue, active.Reason == "NoUsableClusters":
		case active.Status == "":
			return m.find(admissionCheckKind.Kind, use.name), "No controller has taken up the check."
		default:
			return m.find(admissionCheckKind.Kind, use.name), active.Message
		}
	}
	return nil, ""
}

func removeChecks(queue *kube.Object) {
	unstructured.RemoveNestedField(queue.Object, "spec", "admissionChecks")
	unstructured.RemoveNestedField(queue.Object, "spec", "admissionChecksStrategy")
}

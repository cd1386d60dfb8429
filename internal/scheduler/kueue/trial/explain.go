package trial

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/check/quote"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// These patterns match parts of Kueue's messages about pending Workloads.
var (
	podSetName   = regexp.MustCompile(`pod set ([^\s:]+):`)
	uncovered    = regexp.MustCompile(`resource (\S+) unavailable in ClusterQueue`)
	aboveMaximum = regexp.MustCompile(`insufficient quota for (\S+) in flavor ([^\s,]+)[^>]*> maximum capacity \(([^)]+)\)`)
	lacksUnused  = regexp.MustCompile(`insufficient unused quota for (\S+) in flavor ([^\s,]+)`)
)

// explainPending returns the outcome of a workload when Kueue has admitted none of its Workloads.
func (s *submission) explainPending(now state) Outcome {
	workload, message := firstReason(now.pending, whyPending)
	if s.live != nil {
		return s.waitsForQuota(message).quoting(kueue.Title, message)
	}
	template := failingTemplate(workload, message)
	outcome := s.whyNotAdmitted(s.sourceOf(template), message)
	if outcome.Verdict != "" {
		return outcome.quoting(kueue.Title, message)
	}
	// The pods did not fit a topology, so find out whether any node suits them.
	outcome = s.whyNoNode(template, false)
	if outcome.Verdict == "" {
		at := posOf(s.sourceOf(template), kueue.Group+"/podset-required-topology", kueue.Group+"/podset-slice-required-topology", "resources")
		outcome = because(Never, at, "its pods do not fit into the topology of any flavor")
	}
	if s.GeneratedNodes || s.WhyNotScheduled(s.to.clusterQueue) != "" {
		outcome = because(NotMeasured, outcome.At, "Kueue must find a place for it in a topology, and the nodes that it will get are not known")
	}
	return outcome.quoting(kueue.Title, message)
}

// failingTemplate returns the template of the pod set that Kueue's message names, or else the first.
func failingTemplate(workload *kube.Object, message string) *kube.Object {
	sets, index := kube.Entries(workload, "spec", "podSets"), 0
	if name := podSetName.FindStringSubmatch(message); name != nil {
		index = max(slices.IndexFunc(sets, func(set *kube.Object) bool { return text(set, "name") == name[1] }), 0)
	}
	return kube.Part(sets[index], "template")
}

// whyNotAdmitted finds the field that causes Kueue's message. The outcome has no Verdict if the pods did not fit into a topology.
func (s *submission) whyNotAdmitted(template *yamlfile.Node, message string) Outcome {
	w, to := s.w, s.to
	mentions := func(part string) bool { return strings.Contains(strings.ToLower(message), part) }
	name, most := scarcestResource(message)
	switch {
	case to.localQueue == "":
		return because(Never, queuePos(w), "it has no label %s, and manageJobsWithoutQueueName keeps it suspended", kueue.QueueLabel)
	case to.clusterQueue == "":
		hint := s.Suggest(to.localQueue, s.names("LocalQueue", to.namespace))
		if hint == "" && s.find("ClusterQueue", "", to.localQueue) != nil {
			hint = "; that is the name of a ClusterQueue"
		}
		return because(Never, queuePos(w), "the namespace %s has no LocalQueue %q%s", to.namespace, to.localQueue, hint)
	case mentions("clusterqueue") && (mentions("inactive") || mentions("doesn't exist") || mentions("not found")):
		return because(Never, queuePos(w), "the ClusterQueue %s of its LocalQueue takes no work", to.clusterQueue)
	case mentions("namespace") && mentions("selector"):
		return because(Never, posOf(w.documents[0], "namespace"), "the namespaceSelector of the ClusterQueue %s does not match the namespace %s", to.clusterQueue, to.namespace)
	case mentions("limitrange"):
		return because(Never, posOfRequest(w, template, resourceIn(message)), "its requests are outside what the LimitRange of the namespace %s allows", to.namespace)
	case uncovered.MatchString(message):
		name := corev1.ResourceName(uncovered.FindStringSubmatch(message)[1])
		return tooMuch(posOfRequest(w, template, name), "it asks for %s, which the ClusterQueue %s does not cover", name, to.clusterQueue)
	case mentions("allows to fit") || mentions("doesn't allow to fit") || mentions("no topology domains"):
		return Outcome{}
	case most != "" && most != "0":
		return tooMuch(posOfRequest(w, template, name), "it asks for more %s than the %s that the ClusterQueue %s can ever give in one flavor", name, most, to.clusterQueue)
	case mentions("untolerated taint"):
		return because(Never, posOf(template, "tolerations", "containers"), "it does not tolerate the taint of the flavor that it needs")
	case mentions("node affinity"):
		return because(Never, posOf(template, "nodeSelector", "nodeAffinity"), "its node selector or affinity suits no flavor that has quota for it")
	case mentions("topology"):
		at := posOf(template, kueue.Group+"/podset-required-topology", kueue.Group+"/podset-preferred-topology", "annotations", "containers")
		return because(Never, at, "the topology that it asks for, or its lack of one, suits no flavor that has quota for it")
	case most != "":
		return tooMuch(posOfRequest(w, template, name), "it asks for %s, of which the ClusterQueue %s can get none", name, to.clusterQueue)
	}
	return because(Never, posOf(template, "resourceClaims", "resources"), "Kueue does not admit it even when all queues are idle")
}

// scarcestResource returns the resource that lacks quota in the most flavors, and its largest quota among those flavors. In a tie it prefers a device, because
// the CPU and memory of a job mostly follow from its number of devices.
func scarcestResource(message string) (name corev1.ResourceName, most string) {
	matches := aboveMaximum.FindAllStringSubmatch(message, -1)
	if len(matches) == 0 {
		return "", ""
	}
	flavors := map[string]int{}
	for _, match := range matches {
		flavors[match[1]]++
	}
	best := slices.MaxFunc(matches, func(a, b []string) int {
		amount := quantityOf(a[3])
		return cmp.Or(
			cmp.Compare(flavors[a[1]], flavors[b[1]]), cmp.Compare(strings.Count(a[1], "/"), strings.Count(b[1], "/")), cmp.Compare(b[1], a[1]), amount.Cmp(quantityOf(b[3])),
		)
	})
	return corev1.ResourceName(best[1]), best[3]
}

var namedResource = regexp.MustCompile(`(?:requested: |must specify |maximum |minimum |Invalid value: \[")(?:requests\.|limits\.)?([\w./-]+)`)

// resourceIn returns the resource that a refusal by a LimitRange or a ResourceQuota names, or "".
func resourceIn(message string) corev1.ResourceName {
	if match := namedResource.FindStringSubmatch(message); match != nil {
		return corev1.ResourceName(match[1])
	}
	return ""
}

// explainErrorEvent returns the outcome of a workload whose controller cannot create its objects.
func (s *submission) explainErrorEvent(now state) Outcome {
	message := quote.WithoutPodName(text(now.errorEvent, "message"))
	controller := fmt.Sprintf("the controller of the %s", text(now.errorEvent, "involvedObject", "kind"))
	outcome := s.whyForbidden(message)
	if outcome.Verdict == "" {
		outcome = because(Never, posOf(s.w.job(), "spec"), "its controller cannot start it")
	}
	return outcome.quoting(controller, message)
}

// explainRefusal returns the outcome of a document that the API server refuses.
func (s *submission) explainRefusal(document *yamlfile.Node, err error) Outcome {
	if outcome := s.whyForbidden(err.Error()); outcome.Verdict != "" {
		return outcome.quoting(quote.APIServer, err.Error())
	}
	if amount := malformedAmount(document); amount != nil && strings.Contains(err.Error(), "quantit") {
		return because(Never, amount.Pos, "%q is not a quantity, such as 16Gi or 500m", amount.Text()).quoting(quote.APIServer, err.Error())
	}
	outcome := refused(document, err)
	if strings.Contains(err.Error(), `rayStartParams: Invalid value: "null"`) {
		outcome.Reason = "it lacks rayStartParams: {}, and Kueue's webhook turns that into a null, which is refused"
	}
	return outcome
}

// whyForbidden returns an outcome with a Verdict if a ResourceQuota, a LimitRange or Pod Security has refused an object.
func (s *submission) whyForbidden(message string) Outcome {
	job, namespace := s.w.job(), s.to.namespace
	at := posOfRequest(s.w, job, resourceIn(message))
	switch {
	case strings.Contains(message, "exceeded quota") && s.live != nil:
		return because(Waits, yamlfile.Pos{}, "the cluster's work has used up a ResourceQuota of the namespace %s", namespace)
	case strings.Contains(message, "exceeded quota"):
		return because(Never, at, "it needs more than a ResourceQuota of the namespace %s allows", namespace)
	case strings.Contains(message, "failed quota"):
		return because(Never, at, "it lacks a request or a limit that a ResourceQuota of the namespace %s requires", namespace)
	case strings.Contains(message, " per Container") || strings.Contains(message, " per Pod"):
		return because(Never, at, "its resources are outside what the LimitRange of the namespace %s allows", namespace)
	case strings.Contains(message, "violates PodSecurity"):
		return because(Never, posOf(job, "securityContext", "containers"), "its pods break the Pod Security level of the namespace %s", namespace)
	}
	return Outcome{}
}

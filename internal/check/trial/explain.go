package trial

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// The parts of Kueue's reasons.
var (
	podSetName   = regexp.MustCompile(`pod set ([^\s:]+):`)
	uncovered    = regexp.MustCompile(`resource (\S+) unavailable in ClusterQueue`)
	aboveMaximum = regexp.MustCompile(`insufficient quota for (\S+) in flavor ([^\s,]+)[^>]*> maximum capacity \(([^)]+)\)`)
	lacksUnused  = regexp.MustCompile(`insufficient unused quota for (\S+) in flavor ([^\s,]+)`)
)

// explainPending is for a workload of which Kueue has admitted nothing.
func (s *submission) explainPending(ctx context.Context, now state) (Outcome, error) {
	workload := now.pending[slices.IndexFunc(now.pending, func(workload *kube.Object) bool { return whyPending(workload) != "" })]
	words := whyPending(workload)
	if s.live != nil {
		return s.waitsForQuota(words).quoting(byKueue, words), nil
	}
	template := failingTemplate(workload, words)
	outcome := s.whyNotAdmitted(s.sourceOf(template), words)
	if outcome.Verdict != "" {
		return outcome.quoting(byKueue, words), nil
	}
	// Kueue has looked for nodes in a topology.
	nodes, pod, err := s.nodesFor(ctx, template)
	if err != nil {
		return Outcome{}, err
	}
	outcome = whyNoNode(s.w, s.sourceOf(template), pod, nodes, true)
	if outcome.Verdict == "" {
		at := posOf(s.sourceOf(template), kueueGroup+"/podset-required-topology", kueueGroup+"/podset-slice-required-topology", "resources")
		outcome = because(Never, at, "its pods do not fit into the topology of any flavor")
	}
	if s.InventedNodes || s.OffNodes(s.to.clusterQueue) != "" {
		outcome = because(NotMeasured, outcome.At, "Kueue must find a place for it in a topology, and the nodes that it will get are not known")
	}
	return outcome.quoting(byKueue, words), nil
}

// failingTemplate returns the template of the pod set that Kueue's words name, or else the first.
func failingTemplate(workload *kube.Object, words string) *kube.Object {
	sets, index := entries(workload, "spec", "podSets"), 0
	if name := podSetName.FindStringSubmatch(words); name != nil {
		index = max(slices.IndexFunc(sets, func(set *kube.Object) bool { return text(set, "name") == name[1] }), 0)
	}
	return &kube.Object{Object: kube.Field[map[string]any](sets[index], "template")}
}

// whyNotAdmitted finds the field behind Kueue's words. The outcome has no Verdict if the pods did not fit into a topology.
func (s *submission) whyNotAdmitted(template *yamlfile.Node, words string) Outcome {
	w, to := s.w, s.to
	mentions := func(part string) bool { return strings.Contains(strings.ToLower(words), part) }
	name, most := scarcestResource(words)
	switch {
	case to.localQueue == "":
		return because(Never, queuePos(w), "it has no label %s, and manageJobsWithoutQueueName keeps it suspended", queueLabel)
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
		return because(Never, posOfRequest(w, template, resourceIn(words)), "its requests are outside what the LimitRange of the namespace %s allows", to.namespace)
	case uncovered.MatchString(words):
		name := corev1.ResourceName(uncovered.FindStringSubmatch(words)[1])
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
		at := posOf(template, kueueGroup+"/podset-required-topology", kueueGroup+"/podset-preferred-topology", "annotations", "containers")
		return because(Never, at, "the topology that it asks for, or its lack of one, suits no flavor that has quota for it")
	case most != "":
		return tooMuch(posOfRequest(w, template, name), "it asks for %s, of which the ClusterQueue %s can get none", name, to.clusterQueue)
	}
	return because(Never, posOf(template, "resourceClaims", "resources"), "Kueue does not admit it even when all queues are idle")
}

// scarcestResource returns the resource of which the most flavors have too little, and the most that one of these has.
// Of several, a device comes first, because CPU and memory mostly follow from the number of devices.
func scarcestResource(words string) (name corev1.ResourceName, most string) {
	matches := aboveMaximum.FindAllStringSubmatch(words, -1)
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
func resourceIn(words string) corev1.ResourceName {
	if match := namedResource.FindStringSubmatch(words); match != nil {
		return corev1.ResourceName(match[1])
	}
	return ""
}

var podName = regexp.MustCompile(`pods "[^"]*" `)

// explainComplaint is for a workload whose controller cannot create what it needs.
func (s *submission) explainComplaint(_ context.Context, now state) (Outcome, error) {
	words := podName.ReplaceAllString(text(now.complaint, "message"), "the pod ")
	speaker := fmt.Sprintf("the controller of the %s", text(now.complaint, "involvedObject", "kind"))
	outcome := s.whyForbidden(words)
	if outcome.Verdict == "" {
		outcome = because(Never, posOf(s.w.job(), "spec"), "its controller cannot start it")
	}
	return outcome.quoting(speaker, words), nil
}

// explainRefusal is for a document that the API server refuses.
func (s *submission) explainRefusal(document *yamlfile.Node, err error) Outcome {
	if outcome := s.whyForbidden(err.Error()); outcome.Verdict != "" {
		return outcome.quoting(byAPIServer, err.Error())
	}
	if amount := malformedAmount(document); amount != nil && strings.Contains(err.Error(), "quantit") {
		return because(Never, amount.Pos, "%q is not a quantity, such as 16Gi or 500m", amount.Text()).quoting(byAPIServer, err.Error())
	}
	outcome := refused(document, err)
	if strings.Contains(err.Error(), `rayStartParams: Invalid value: "null"`) {
		outcome.Reason = "it lacks rayStartParams: {}, and Kueue's webhook turns that into a null, which is refused"
	}
	return outcome
}

// whyForbidden returns an outcome with a Verdict if a rule of the namespace has refused an object.
func (s *submission) whyForbidden(words string) Outcome {
	job, namespace := s.w.job(), s.to.namespace
	at := posOfRequest(s.w, job, resourceIn(words))
	switch {
	case strings.Contains(words, "exceeded quota") && s.live != nil:
		return because(Waits, yamlfile.Pos{}, "the cluster's work has used up a ResourceQuota of the namespace %s", namespace)
	case strings.Contains(words, "exceeded quota"):
		return because(Never, at, "it needs more than a ResourceQuota of the namespace %s allows", namespace)
	case strings.Contains(words, "failed quota"):
		return because(Never, at, "it lacks a request or a limit that a ResourceQuota of the namespace %s requires", namespace)
	case strings.Contains(words, " per Container") || strings.Contains(words, " per Pod"):
		return because(Never, at, "its resources are outside what the LimitRange of the namespace %s allows", namespace)
	case strings.Contains(words, "violates PodSecurity"):
		return because(Never, posOf(job, "securityContext", "containers"), "its pods break the Pod Security level of the namespace %s", namespace)
	}
	return Outcome{}
}

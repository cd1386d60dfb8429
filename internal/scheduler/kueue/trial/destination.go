package trial

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/check/usercluster"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// maxNamespaces is the most namespaces to try for a workload that has no namespace.
const maxNamespaces = 8

// destination is where a workload is submitted.
type destination struct {
	// localQueue is empty if the workload names no queue. clusterQueue is empty if the LocalQueue does not exist.
	namespace, localQueue, clusterQueue string
	// isGuess is set if the destination was guessed, because the files do not give it. A verdict of "never" then becomes "not measured".
	isGuess     bool
	assumptions []string
}

// queueName returns the LocalQueue that Kueue will look for.
func (e *Environment) queueName(w *Workload) string {
	if queue, _ := queueOf(w.documents[0]); queue != nil {
		return queue.Text()
	}
	if slices.Contains(e.names("LocalQueue", cmp.Or(w.Namespace, metav1.NamespaceDefault)), defaultQueue) {
		return defaultQueue
	}
	return ""
}

// namespacesOf returns the namespaces in which to try a workload. For a workload without a namespace, it returns those that have its LocalQueue.
func (e *Environment) namespacesOf(w *Workload) (namespaces []string) {
	if w.Namespace != "" {
		return []string{w.Namespace}
	}
	name := e.queueName(w)
	for _, queue := range e.all("LocalQueue", "") {
		if nameOf(queue) == name {
			namespaces = append(namespaces, namespaceOf(queue))
		}
	}
	if len(namespaces) == 0 || slices.Contains(namespaces, metav1.NamespaceDefault) {
		return []string{metav1.NamespaceDefault}
	}
	return slices.Sorted(slices.Values(namespaces))
}

// destinationIn finds the queues of a workload in a namespace. It returns an outcome with a Verdict if they cannot be known.
func (r *runner) destinationIn(ctx context.Context, w *Workload, namespace string) (destination, Outcome, error) {
	to := destination{namespace: namespace, localQueue: r.queueName(w)}
	if w.Namespace == "" {
		to.isGuess = to.localQueue == ""
		to.assumptions = []string{"it names no namespace, and was submitted to " + namespace}
	}
	if to.localQueue == "" {
		return to, Outcome{}, nil
	}
	known := r.all("LocalQueue", namespace)
	if queue := lists.Find(known, func(queue *yamlfile.Node) bool { return nameOf(queue) == to.localQueue }); queue != nil {
		to.clusterQueue = queue.Get("spec", "clusterQueue").Text()
		return to, Outcome{}, nil
	}
	if r.Cluster != nil {
		found, err := usercluster.List(ctx, r.Cluster, kube.Scope{Kind: kueue.LocalQueue, Namespace: namespace, Name: to.localQueue})
		switch {
		case len(found) > 0:
			to.clusterQueue = kube.Field[string](found[0], "spec", "clusterQueue")
			to.isGuess = r.find("Namespace", "", namespace) == nil || r.find("ClusterQueue", "", to.clusterQueue) == nil
			to.assumptions = append(to.assumptions, fmt.Sprintf("the LocalQueue %s is the cluster's", to.localQueue))
			return to, Outcome{}, nil
		case err == nil && w.Namespace != "":
			return to, Outcome{}, nil
		case err != nil && !apierrors.IsForbidden(err):
			return to, Outcome{}, err
		}
	}
	if len(known) > 0 {
		return to, Outcome{}, nil
	}
	to, unknown := r.guessQueue(w, to)
	return to, unknown, nil
}

// guessQueue guesses the ClusterQueue for a namespace that has no LocalQueue in the files. The team may keep its LocalQueues elsewhere.
func (e *Environment) guessQueue(w *Workload, to destination) (destination, Outcome) {
	queues := e.names("ClusterQueue", "")
	for _, name := range []string{to.localQueue, to.namespace} {
		if slices.Contains(queues, name) {
			queues = []string{name}
		}
	}
	hint := e.Suggest(to.localQueue, e.names("LocalQueue", ""))
	at := queuePos(w)
	if w.Namespace != "" {
		if hint = e.Suggest(w.Namespace, lists.Map(e.all("LocalQueue", ""), namespaceOf)); hint != "" {
			at = posOf(w.documents[0], "namespace")
		}
	}
	if len(queues) != 1 || hint != "" {
		return to, because(NotMeasured, at, "the files have neither its LocalQueue %q nor any other of the namespace %s%s", to.localQueue, to.namespace, hint)
	}
	to.clusterQueue, to.isGuess = queues[0], true
	to.assumptions = append(to.assumptions, fmt.Sprintf("the LocalQueue %s is not in the files, and was assumed to point to the ClusterQueue %s", to.localQueue, to.clusterQueue))
	return to, Outcome{}
}

func queuePos(w *Workload) yamlfile.Pos {
	queue, _ := queueOf(w.documents[0])
	return cmp.Or(queue, w.job().Get("metadata"), w.job()).Pos
}

// ensureLocalQueue creates the LocalQueue if it is missing. It waits until the queue is active, and the namespace's ResourceQuotas report their usage.
func (r *runner) ensureLocalQueue(ctx context.Context, to destination) error {
	// Get it first. If a ResourceQuota limits LocalQueues, a create would fail as Forbidden and not as AlreadyExists.
	if _, err := r.session.Client().Get(ctx, kueue.LocalQueue, to.namespace, to.localQueue); to.clusterQueue != "" && err != nil {
		queue := kube.NewObject(kueue.LocalQueue, to.namespace, to.localQueue)
		queue.Object["spec"] = map[string]any{"clusterQueue": to.clusterQueue}
		if err := r.ensure(ctx, queue); err != nil {
			return err
		}
	}
	// It is not an error if the queue stays inactive. Kueue then gives that as the workload's reason.
	_, err := r.session.WaitUnlessAtRest(ctx, statusTimeout, func() bool {
		isCounted := !slices.ContainsFunc(r.list(resourceQuotaKind), func(quota *kube.Object) bool {
			return quota.GetNamespace() == to.namespace && len(usedOf(quota)) == 0
		})
		return isCounted && (to.clusterQueue == "" || kube.IsTrue(r.get(kueue.LocalQueue, to.namespace, to.localQueue), "Active"))
	})
	return err
}

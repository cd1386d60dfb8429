package trial

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// maxNamespaces limits how many are tried for a workload that names none.
const maxNamespaces = 8

// destination is where a workload is submitted.
type destination struct {
	// localQueue is empty if the workload names none, and clusterQueue if the LocalQueue does not exist.
	namespace, localQueue, clusterQueue string
	// isGuess is set if the files do not say that the workload goes there. It then cannot be said that it never runs.
	isGuess     bool
	assumptions []string
}

// queueName returns the LocalQueue that Kueue will look for.
func (s *Setting) queueName(w *Workload) string {
	if queue, _ := queueOf(w.documents[0]); queue != nil {
		return queue.Text()
	}
	if slices.Contains(s.names("LocalQueue", cmp.Or(w.Namespace, metav1.NamespaceDefault)), defaultQueue) {
		return defaultQueue
	}
	return ""
}

// namespacesOf returns where a workload may be meant to go. The namespace of one that names none is chosen when it is submitted.
func (s *Setting) namespacesOf(w *Workload) (namespaces []string) {
	if w.Namespace != "" {
		return []string{w.Namespace}
	}
	name := s.queueName(w)
	for _, queue := range s.all("LocalQueue", "") {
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
func (b *bench) destinationIn(ctx context.Context, w *Workload, namespace string) (destination, Outcome, error) {
	to := destination{namespace: namespace, localQueue: b.queueName(w)}
	if w.Namespace == "" {
		to.isGuess = to.localQueue == ""
		to.assumptions = []string{"it names no namespace, and was submitted to " + namespace}
	}
	if to.localQueue == "" {
		return to, Outcome{}, nil
	}
	known := b.all("LocalQueue", namespace)
	if i := slices.IndexFunc(known, func(queue *yamlfile.Node) bool { return nameOf(queue) == to.localQueue }); i >= 0 {
		to.clusterQueue = known[i].Get("spec", "clusterQueue").Text()
		return to, Outcome{}, nil
	}
	if b.Cluster != nil {
		found, err := listLive(ctx, b.Cluster, kube.Scope{Kind: localQueueKind, Namespace: namespace, Name: to.localQueue})
		switch {
		case len(found) > 0:
			to.clusterQueue = kube.Field[string](found[0], "spec", "clusterQueue")
			to.isGuess = b.find("Namespace", "", namespace) == nil || b.find("ClusterQueue", "", to.clusterQueue) == nil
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
	to, unknown := b.guessQueue(w, to)
	return to, unknown, nil
}

// guessQueue is for a namespace of which the files have no LocalQueue at all. Its team may keep them elsewhere.
func (s *Setting) guessQueue(w *Workload, to destination) (destination, Outcome) {
	queues := s.names("ClusterQueue", "")
	for _, name := range []string{to.localQueue, to.namespace} {
		if slices.Contains(queues, name) {
			queues = []string{name}
		}
	}
	hint := s.Suggest(to.localQueue, s.names("LocalQueue", ""))
	at := queuePos(w)
	if w.Namespace != "" {
		var namespaces []string
		for _, queue := range s.all("LocalQueue", "") {
			namespaces = append(namespaces, namespaceOf(queue))
		}
		if hint = s.Suggest(w.Namespace, namespaces); hint != "" {
			at = posOf(w.documents[0], "namespace")
		}
	}
	if len(queues) != 1 || hint != "" {
		return to, because(NotMeasured, at, "the files have neither its LocalQueue %q nor any other of the namespace %s%s", to.localQueue, to.namespace, hint)
	}
	to.clusterQueue, to.isGuess = queues[0], true
	to.assumptions = append(to.assumptions, fmt.Sprintf("the LocalQueue %s is not in the files, and was taken to lead to the ClusterQueue %s", to.localQueue, to.clusterQueue))
	return to, Outcome{}
}

func queuePos(w *Workload) yamlfile.Pos {
	queue, _ := queueOf(w.documents[0])
	return cmp.Or(queue, w.job().Get("metadata"), w.job()).Pos
}

// openNamespace returns when a namespace takes pods. It creates one that is missing.
func (b *bench) openNamespace(ctx context.Context, name string) error {
	if err := b.ensure(ctx, kube.NewObject(kube.Namespace, "", name)); err != nil {
		return err
	}
	return cluster.AwaitDefaultAccount(ctx, b.client, name)
}

// openQueue creates the LocalQueue if it is missing, and waits until Kueue knows it and the namespace's ResourceQuotas count.
func (b *bench) openQueue(ctx context.Context, to destination) error {
	// A ResourceQuota that counts LocalQueues would refuse a second one before the API server finds that it exists.
	if _, err := b.client.Get(ctx, localQueueKind, to.namespace, to.localQueue); to.clusterQueue != "" && err != nil {
		queue := kube.NewObject(localQueueKind, to.namespace, to.localQueue)
		queue.Object["spec"] = map[string]any{"clusterQueue": to.clusterQueue}
		if err := b.ensure(ctx, queue); err != nil {
			return err
		}
	}
	// A queue that stays inactive is no error here, because Kueue will give that as its reason.
	_, err := b.await(ctx, settleTime, func() bool {
		isCounted := !slices.ContainsFunc(b.list(resourceQuotaKind), func(quota *kube.Object) bool {
			return quota.GetNamespace() == to.namespace && len(usedOf(quota)) == 0
		})
		return isCounted && (to.clusterQueue == "" || isTrue(b.get(localQueueKind, to.namespace, to.localQueue), "Active"))
	})
	return err
}

package checker

import (
	"context"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// liveReader reads the user's cluster.
type liveReader struct {
	*check.Live
	client    *kube.Client
	installed installation
}

// HasQuotas reports whether one of the documents is a ClusterQueue.
func (Kueue) HasQuotas(documents []*yamlfile.Node) bool {
	return slices.ContainsFunc(documents, func(d *yamlfile.Node) bool { return d.Get("kind").Text() == "ClusterQueue" })
}

// ReadLive implements check.Scheduler.
func (Kueue) ReadLive(ctx context.Context, client *kube.Client, files []*yamlfile.Node, queuesToo bool, settings profile.Profile) (_ *check.Live, err error) {
	l := &liveReader{Live: &check.Live{Documents: slices.Clone(files)}, client: client}
	if l.installed, err = findKueue(ctx, client, settings.Components["kueue"].Namespace, &l.Findings); err != nil {
		return nil, err
	}
	l.Installation = l.installed.Installation
	if err := l.addKueueConfig(files); err != nil {
		return nil, err
	}
	objects, err := l.readObjects(ctx, unmeasured(files, settings).configuration, queuesToo)
	if err != nil {
		return nil, err
	}
	inFiles := check.NewDocuments(files).ByIdentity()
	for _, object := range objects {
		at := check.InCluster(kube.Describe(object))
		inFile := inFiles[check.IdentityOf(object.GroupVersionKind(), object.GetNamespace(), object.GetName())]
		if object.GetKind() == "ClusterQueue" && (queuesToo || inFile != nil) {
			l.checkActive(object, at, inFile != nil)
		}
		if inFile != nil || !queuesToo && object.GroupVersionKind().Group == kueue.Group {
			continue
		}
		object.SetManagedFields(nil)
		if err := l.AddObject(object.Object, at); err != nil {
			return nil, err
		}
	}
	l.Documents = manifests.InOrder(l.Documents)
	return l.Live, nil
}

// addKueueConfig adds the cluster's Configuration, unless the files have one. Feature gates in the files replace those of the cluster's --feature-gates flag.
func (l *liveReader) addKueueConfig(files []*yamlfile.Node) error {
	own, err := kueueconfig.Find(files)
	switch {
	case err != nil:
		return nil //nolint:nilerr // applyKueueConfig reports this error, with its file and line.
	case own != nil && own.File != nil:
		l.Notef("The files have a Configuration of Kueue, so the cluster's was not used.")
		for _, gate := range slices.Sorted(maps.Keys(l.installed.gates)) {
			if own.Gates == nil && own.File.Get("featureGates", gate) == nil {
				l.Warnf(check.FindingID("gate-only-in-cluster", gate), l.installed.At, "Kueue has the feature gate %s=%v here, but it was measured with the files' Configuration, which does not set it", gate, l.installed.gates[gate])
			}
		}
		return nil
	case own != nil && len(l.installed.gates) > 0:
		delete(l.installed.config, "featureGates")
	}
	if l.installed.unread != nil {
		l.Warnf(check.FindingID("configuration-not-read"), l.installed.At, "Kueue's Configuration could not be read, so its defaults were measured: %v", l.installed.unread)
	} else if len(l.installed.config) == 0 {
		l.Notef("The cluster's Kueue has no Configuration, so it runs with its defaults.")
	}
	if len(l.installed.config) == 0 {
		return nil
	}
	return l.AddObject(l.installed.config, l.installed.configAt)
}

// checkActive reports a ClusterQueue that is inactive in the user's cluster, because the local cluster may not reproduce the cause. If the files replace the
// queue, the finding is only a warning, because the files may contain the fix.
func (l *liveReader) checkActive(queue *kube.Object, at yamlfile.Pos, isReplaced bool) {
	active := kube.ConditionOf(queue, "Active")
	// Kueue gives the first cause as the reason, and lists all of them in the message.
	isOnlyHeld := active.Reason == "Stopped" && !strings.Contains(active.Message, "is stopped,")
	if active.Status != metav1.ConditionFalse || isOnlyHeld {
		return
	}
	report := l.Failf
	if isReplaced {
		report = l.Warnf
	}
	report(check.FindingID("inactive-in-cluster", queue.GetName()), at, "the ClusterQueue %s admits no work in the cluster now (%s); Kueue says: %s", queue.GetName(), active.Reason, active.Message)
}

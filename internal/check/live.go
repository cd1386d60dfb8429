package check

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// wholeCluster is the position of a finding about the user's cluster.
var wholeCluster = yamlfile.Pos{File: "the cluster"}

// inCluster returns the position that findings show for an object in the user's cluster.
func inCluster(object string) yamlfile.Pos {
	return yamlfile.Pos{File: wholeCluster.File + "'s " + object}
}

func isInCluster(at yamlfile.Pos) bool { return strings.HasPrefix(at.File, inCluster("").File) }

// Live is what a check has read from the user's cluster. Nothing is written there.
type Live struct {
	// Documents has the objects in the files, plus the cluster's objects that the files lack.
	Documents []*yamlfile.Node

	findings
	client    *kube.Client
	installed installation
}

// Release returns the release of Kueue that the cluster runs, or "" if that is unknown.
func (l *Live) Release() string { return l.installed.release }

// HasClusterQueue reports whether one of the documents is a ClusterQueue.
func HasClusterQueue(documents []*yamlfile.Node) bool {
	return slices.ContainsFunc(documents, func(d *yamlfile.Node) bool { return d.Get("kind").Text() == "ClusterQueue" })
}

// ReadLive completes the files' documents with the objects that they need from a cluster. If queuesToo is set, it also reads all of Kueue's objects.
func ReadLive(ctx context.Context, client *kube.Client, files []*yamlfile.Node, queuesToo bool, settings profile.Profile) (_ *Live, err error) {
	l := &Live{Documents: slices.Clone(files), client: client}
	if l.installed, err = findKueue(ctx, client, settings.Components["kueue"].Namespace, &l.findings); err != nil {
		return nil, err
	}
	own := Unmeasured(files, settings)
	if err := l.addKueueConfig(files); err != nil {
		return nil, err
	}
	objects, err := l.readObjects(ctx, own.configuration, queuesToo)
	if err != nil {
		return nil, err
	}
	inFiles := Side{Documents: files, Result: own}.objects(false)
	for _, object := range objects {
		at := inCluster(kube.Describe(object))
		inFile := inFiles[identityOf(object.GroupVersionKind(), object.GetNamespace(), object.GetName())]
		if object.GetKind() == "ClusterQueue" && (queuesToo || inFile != nil) {
			l.checkActive(object, at, inFile != nil)
		}
		if inFile != nil || !queuesToo && object.GroupVersionKind().Group == kueue.Group {
			continue
		}
		object.SetManagedFields(nil)
		if err := l.add(object.Object, at); err != nil {
			return nil, err
		}
	}
	l.Documents = manifests.InOrder(l.Documents)
	return l, nil
}

func (l *Live) add(object map[string]any, at yamlfile.Pos) error {
	node, err := nodeOf(object, at)
	l.Documents = append(l.Documents, node)
	return err
}

// addKueueConfig adds the cluster's Configuration, unless the files have one. Feature gates in the files replace those of the cluster's --feature-gates flag.
func (l *Live) addKueueConfig(files []*yamlfile.Node) error {
	own, err := kueueconfig.Find(files)
	switch {
	case err != nil:
		return nil //nolint:nilerr // applyKueueConfig reports this error, with its file and line.
	case own != nil && own.File != nil:
		l.notef("The files have a Configuration of Kueue, so the cluster's was not used.")
		for _, gate := range slices.Sorted(maps.Keys(l.installed.gates)) {
			if own.Gates == nil && own.File.Get("featureGates", gate) == nil {
				l.warnf(findingID("gate-only-in-cluster", gate), l.installed.at, "Kueue has the feature gate %s=%v here, but it was measured with the files' Configuration, which does not set it", gate, l.installed.gates[gate])
			}
		}
		return nil
	case own != nil && len(l.installed.gates) > 0:
		delete(l.installed.config, "featureGates")
	}
	if l.installed.unread != nil {
		l.warnf(findingID("configuration-not-read"), l.installed.at, "Kueue's Configuration could not be read, so its defaults were measured: %v", l.installed.unread)
	} else if len(l.installed.config) == 0 {
		l.notef("The cluster's Kueue has no Configuration, so it runs with its defaults.")
	}
	if len(l.installed.config) == 0 {
		return nil
	}
	return l.add(l.installed.config, l.installed.configAt)
}

// checkActive reports a ClusterQueue that is inactive in the user's cluster, because the local cluster may not reproduce the cause. If the files replace the
// queue, the finding is only a warning, because the files may contain the fix.
func (l *Live) checkActive(queue *kube.Object, at yamlfile.Pos, isReplaced bool) {
	active := kube.ConditionOf(queue, "Active")
	// Kueue gives the first cause as the reason, and lists all of them in the message.
	isOnlyHeld := active.Reason == "Stopped" && !strings.Contains(active.Message, "is stopped,")
	if active.Status != metav1.ConditionFalse || isOnlyHeld {
		return
	}
	report := l.failf
	if isReplaced {
		report = l.warnf
	}
	report(findingID("inactive-in-cluster", queue.GetName()), at, "the ClusterQueue %s admits no work in the cluster now (%s); Kueue says: %s", queue.GetName(), active.Reason, active.Message)
}

// addLiveFindings adds the findings from the user's cluster, and a note on which release of Kueue runs there. It does nothing if live is nil.
func (r *Result) addLiveFindings(live *Live) {
	if live == nil {
		return
	}
	r.problems, r.warnings, r.notes = append(r.problems, live.problems...), append(r.warnings, live.warnings...), append(r.notes, live.notes...)
	switch installed, used := live.installed, r.release(); {
	case installed.image == "":
		r.notef("This was measured with Kueue %s.", used)
	case installed.release == used:
		r.notef("This was measured with Kueue %s, as %s runs it (%s).", used, installed.at, installed.image)
	default:
		r.warnf(findingID("other-release"), installed.at, "the cluster runs Kueue %s (%s), but this was measured with Kueue %s", cmp.Or(installed.release, "of an unknown release"), installed.image, used)
	}
}

// release describes the Kueue that the check runs.
func (r *Result) release() string {
	kueueProfile := r.profile.Components["kueue"]
	if own := cmp.Or(kueueProfile.Binary, kueueProfile.Source); own != "" {
		return "from " + own
	}
	return kueueProfile.Version
}

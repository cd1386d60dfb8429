package check

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// wholeCluster is the position of a finding about the user's cluster.
var wholeCluster = yamlfile.Pos{File: "the cluster"}

// inCluster is the position of an object of the user's cluster.
func inCluster(object string) yamlfile.Pos {
	return yamlfile.Pos{File: wholeCluster.File + "'s " + object}
}

func isFromCluster(node *yamlfile.Node) bool { return strings.HasPrefix(node.File, inCluster("").File) }

// Live is what a check has read from the user's cluster. Nothing is written there.
type Live struct {
	// Documents are those of the files, and those of the cluster that the files lack.
	Documents []*yamlfile.Node

	findings
	kueue installation
}

// Release returns the release of Kueue that the cluster runs, or "" if that is unknown.
func (l *Live) Release() string { return l.kueue.release }

// HasClusterQueue reports whether there is a ClusterQueue among some documents.
func HasClusterQueue(documents []*yamlfile.Node) bool {
	return slices.ContainsFunc(documents, func(d *yamlfile.Node) bool { return d.Get("kind").Text() == "ClusterQueue" })
}

// ReadLive adds to the files' documents what they need of a cluster. With queuesToo, that includes all of Kueue's objects.
func ReadLive(ctx context.Context, client *kube.Client, files []*yamlfile.Node, queuesToo bool, settings profile.Profile) (_ *Live, err error) {
	l := &Live{Documents: slices.Clone(files)}
	if l.kueue, err = findKueue(ctx, client, settings.Components["kueue"].Namespace, &l.findings); err != nil {
		return nil, err
	}
	own := Unmeasured(files, settings)
	if err := l.takeKueueConfig(files); err != nil {
		return nil, err
	}
	reader := &liveReader{client: client, findings: &l.findings}
	objects, err := reader.read(ctx, own.configuration, queuesToo)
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
		if inFile != nil || !queuesToo && object.GroupVersionKind().Group == kueueGroup {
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
	data, err := json.Marshal(object)
	if err != nil {
		return err
	}
	document, err := yamlfile.ReadOne(at.File, bytes.NewReader(data))
	if err != nil {
		return err
	}
	manifests.Place(document, at)
	l.Documents = append(l.Documents, document)
	return nil
}

// takeKueueConfig adds the cluster's Configuration, unless the files have one. Gates among the files replace those of the cluster's flag.
func (l *Live) takeKueueConfig(files []*yamlfile.Node) error {
	own, err := kueueconfig.Find(files)
	switch {
	case err != nil:
		return nil //nolint:nilerr // The check refuses the files for it, with file and line.
	case own != nil && own.File != nil:
		l.notef("The files have a Configuration of Kueue, so the cluster's was not used.")
		for _, gate := range slices.Sorted(maps.Keys(l.kueue.gates)) {
			if own.Gates == nil && own.File.Get("featureGates", gate) == nil {
				l.warnf(findingID("gate-only-in-cluster", gate), l.kueue.at, "Kueue has the feature gate %s=%v here, but it was measured with the files' Configuration, which does not set it", gate, l.kueue.gates[gate])
			}
		}
		return nil
	case own != nil && len(l.kueue.gates) > 0:
		delete(l.kueue.config, "featureGates")
	}
	if l.kueue.unread != nil {
		l.warnf(findingID("configuration-not-read"), l.kueue.at, "Kueue's Configuration could not be read, so its defaults were measured: %v", l.kueue.unread)
	} else if len(l.kueue.config) == 0 {
		l.notef("The cluster's Kueue has no Configuration, so it runs with its defaults.")
	}
	if len(l.kueue.config) == 0 {
		return nil
	}
	return l.add(l.kueue.config, l.kueue.configAt)
}

// checkActive reports a ClusterQueue that the cluster's Kueue has switched off. The cause may be one that the copy does not have.
// It is only a warning if the files replace the queue, because they may be the fix.
func (l *Live) checkActive(queue *kube.Object, at yamlfile.Pos, isReplaced bool) {
	for _, item := range kube.Field[[]any](queue, "status", "conditions") {
		condition, _ := item.(map[string]any)
		message, _ := condition["message"].(string)
		// Kueue gives the first cause as the reason, and lists all of them in the message.
		isOnlyHeld := condition["reason"] == "Stopped" && !strings.Contains(message, "is stopped,")
		if condition["type"] != "Active" || condition["status"] != "False" || isOnlyHeld {
			continue
		}
		report := l.failf
		if isReplaced {
			report = l.warnf
		}
		report(findingID("inactive-in-cluster", queue.GetName()), at, "the ClusterQueue %s admits no work in the cluster now (%v); Kueue says: %s", queue.GetName(), condition["reason"], message)
	}
}

// addLiveFindings adds what was found in the user's cluster, and says which release of Kueue runs there. Live may be nil.
func (r *Result) addLiveFindings(live *Live) {
	if live == nil {
		return
	}
	r.problems, r.warnings, r.notes = append(r.problems, live.problems...), append(r.warnings, live.warnings...), append(r.notes, live.notes...)
	switch kueue, used := live.kueue, r.release(); {
	case kueue.image == "":
		r.notef("This was measured with Kueue %s.", used)
	case kueue.release == used:
		r.notef("This was measured with Kueue %s, as %s runs it (%s).", used, kueue.at, kueue.image)
	default:
		r.warnf(findingID("other-release"), kueue.at, "the cluster runs Kueue %s (%s), but this was measured with Kueue %s", cmp.Or(kueue.release, "of an unknown release"), kueue.image, used)
	}
}

// release names the Kueue that measures.
func (r *Result) release() string {
	kueue := r.profile.Components["kueue"]
	if own := cmp.Or(kueue.Binary, kueue.Source); own != "" {
		return "from " + own
	}
	return kueue.Version
}

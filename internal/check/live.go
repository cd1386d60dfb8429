package check

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/check/usercluster"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// WholeCluster is the position of a finding about the user's cluster.
var WholeCluster = yamlfile.Pos{File: "the cluster"}

// InCluster returns the position that findings show for an object in the user's cluster.
func InCluster(object string) yamlfile.Pos {
	return yamlfile.Pos{File: WholeCluster.File + "'s " + object}
}

// IsInCluster reports whether a position is that of an object in the user's cluster.
func IsInCluster(at yamlfile.Pos) bool { return strings.HasPrefix(at.File, InCluster("").File) }

// Live is what a check has read from the user's cluster. Nothing is written there.
type Live struct {
	// Documents has the objects in the files, plus the cluster's objects that the files lack.
	Documents []*yamlfile.Node
	Findings
	Installation
}

// Installation describes the scheduler in the user's cluster.
type Installation struct {
	// At is the position of its Deployment, or WholeCluster if none was found.
	At yamlfile.Pos
	// Image is empty if no Deployment was found, and Release is empty if the Deployment does not show it.
	Image, Release string
}

// releaseTag matches a release, to which a vendor may have added a suffix.
var releaseTag = regexp.MustCompile(`^v?(\d+\.\d+\.\d+)($|[-+_])`)

// InstallationOf describes a Deployment, in which the scheduler has the given image.
func InstallationOf(d *appsv1.Deployment, image string) Installation {
	installed := Installation{At: InCluster("Deployment " + d.Namespace + "/" + d.Name), Image: image}
	name, _, _ := strings.Cut(path.Base(image), "@")
	_, tag, _ := strings.Cut(name, ":")
	if match := releaseTag.FindStringSubmatch(cmp.Or(tag, d.Labels["app.kubernetes.io/version"])); match != nil {
		installed.Release = "v" + match[1]
	}
	return installed
}

// AddObject adds an object of the cluster to the documents.
func (l *Live) AddObject(object map[string]any, at yamlfile.Pos) error {
	node, err := NodeOf(object, at)
	l.Documents = append(l.Documents, node)
	return err
}

// List lists objects of the cluster. If that is forbidden and they are optional, it warns and returns none.
func (l *Live) List(ctx context.Context, client *kube.Client, scope kube.Scope, optional bool) ([]*kube.Object, error) {
	found, err := usercluster.List(ctx, client, scope)
	if optional && apierrors.IsForbidden(err) {
		l.Warnf(FindingID("kind-not-read", scope.Kind.Kind), WholeCluster, "the kubeconfig has no right to list the kind %s, so the check went on without such objects of the cluster", scope.Kind.Kind)
		return nil, nil
	}
	// Skip the built-in priority classes, which the local cluster has too.
	return slices.DeleteFunc(found, func(object *kube.Object) bool {
		return scope.Kind.Kind == "PriorityClass" && strings.HasPrefix(object.GetName(), "system-")
	}), err
}

// AsWarnings returns a copy in which each problem is a warning. What is wrong in the user's cluster does not keep a replay from using its queues.
// It returns nil for nil.
func (l *Live) AsWarnings() *Live {
	if l == nil {
		return nil
	}
	copied := *l
	copied.Problems, copied.Warnings = nil, slices.Concat(l.Problems, l.Warnings)
	return &copied
}

// AddLive adds the findings from the user's cluster, and a note on which release of the scheduler runs there. It does nothing if live is nil.
func (f *Findings) AddLive(live *Live, scheduler, usedRelease string) {
	if live == nil {
		return
	}
	f.Add(live.Findings)
	switch {
	case live.Image == "":
		f.Notef("This was measured with %s %s.", scheduler, usedRelease)
	case live.Release == usedRelease:
		f.Notef("This was measured with %s %s, as %s runs it (%s).", scheduler, usedRelease, live.At, live.Image)
	default:
		f.Warnf(FindingID("other-release"), live.At, "the cluster runs %s %s (%s), but this was measured with %[1]s %[4]s", scheduler, cmp.Or(live.Release, "of an unknown release"), live.Image, usedRelease)
	}
}

package check

import (
	"context"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// ReadLive implements Scheduler.
func (s Described) ReadLive(ctx context.Context, client *kube.Client, files []*yamlfile.Node, queuesToo bool, settings profile.Profile) (*Live, error) {
	l, own := &Live{Documents: slices.Clone(files), Installation: Installation{At: WholeCluster}}, NewDocuments(files)
	kinds := []kube.Kind{kube.KindOf("scheduling.k8s.io/v1", "PriorityClass")}
	if queuesToo {
		kinds = append(kinds, s.Scheduler.Queue.GroupVersionKind())
	}
	inFiles := own.ByIdentity()
	for _, kind := range kinds {
		objects, err := l.List(ctx, client, kube.Scope{Kind: kind}, !s.IsQueue(kind))
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			if object.SetManagedFields(nil); inFiles[IdentityOf(kind, object.GetNamespace(), object.GetName())] == nil {
				if err := l.AddObject(object.Object, InCluster(kube.Describe(object))); err != nil {
					return nil, err
				}
			}
		}
	}
	deployment, err := s.findDeployment(ctx, client, settings.Components[s.Name], &l.Findings)
	if deployment != nil {
		l.Installation = InstallationOf(deployment, install.MainContainer(&deployment.Spec.Template).Image)
		if slices.ContainsFunc(own, func(d *Document) bool { return len(s.ConfigsIn(d)) > 0 }) {
			l.Notef("The files have a configuration of %s, so the cluster's was not used.", s.Title())
		} else {
			err = s.addLiveConfig(ctx, client, deployment, l)
		}
	}
	l.Documents = manifests.InOrder(l.Documents)
	return l, err
}

// findDeployment looks for the first controller by its name or its image, in any namespace. It warns and returns nil if there is none.
func (s Described) findDeployment(ctx context.Context, client *kube.Client, usual profile.Component, f *Findings) (*appsv1.Deployment, error) {
	all, err := client.AppsV1().Deployments(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if apierrors.IsForbidden(err) {
		all, err = client.AppsV1().Deployments(usual.Namespace).List(ctx, metav1.ListOptions{})
	}
	why := "no Deployment has its name or its image"
	switch {
	case apierrors.IsForbidden(err):
		why = err.Error()
	case err != nil:
		return nil, err
	default:
		for _, d := range all.Items {
			if image := install.MainContainer(&d.Spec.Template).Image; d.Name == usual.Deployment || usual.Image != "" && imageName(image) == imageName(usual.Image) {
				return &d, nil
			}
		}
	}
	f.Warnf(FindingID(s.Name+"-not-found"), WholeCluster, "%s's Deployment was not found, so its release and its configuration are unknown: %s", s.Title(), why)
	return nil, nil
}

// imageName returns an image's name without its registry, tag and digest.
func imageName(image string) string {
	name, _, _ := strings.Cut(strings.ReplaceAll(path.Base(image), "@", ":"), ":")
	return name
}

// addLiveConfig adds the ConfigMap with the scheduler's configuration, if the Deployment mounts one.
func (s Described) addLiveConfig(ctx context.Context, client *kube.Client, d *appsv1.Deployment, l *Live) error {
	if name, _ := s.configSetting(); name == "" {
		return nil
	}
	why := "the Deployment mounts no ConfigMap that holds it"
	for _, volume := range d.Spec.Template.Spec.Volumes {
		if volume.ConfigMap == nil {
			continue
		}
		configMap, err := client.Get(ctx, kube.ConfigMap, d.Namespace, volume.ConfigMap.Name)
		if err != nil {
			why = err.Error()
			continue
		}
		node, err := NodeOf(configMap.Object, InCluster(kube.Describe(configMap)))
		if err != nil {
			return err
		}
		if len(s.ConfigsIn(NewDocument(node))) > 0 {
			l.Documents = append(l.Documents, node)
			return nil
		}
	}
	l.Warnf(FindingID("configuration-not-read"), l.At, "%s's configuration could not be read, so its defaults were measured: %s", s.Title(), why)
	return nil
}

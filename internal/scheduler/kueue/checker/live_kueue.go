package checker

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// oldestRelease is the first release of Kueue that serves v1beta2, in which the probes are written.
const oldestRelease = "v0.15.0"

// kueueImage matches Kueue's own image and vendors' rebuilds of it, but not kueue-operator or kueueviz.
var kueueImage = regexp.MustCompile(`(^|/)(odh-)?kueue(-controller)?(-rhel\d+)?(:[^/]*|@.*)?$`)

// CheckRelease returns an error unless the check supports the given release of Kueue.
func (Kueue) CheckRelease(release string) error {
	parsed, err := version.ParseSemantic(release)
	switch {
	case err != nil || !strings.HasPrefix(release, "v"):
		return fmt.Errorf("%q is not a release of Kueue; want one such as v0.17.8", release)
	case parsed.LessThan(version.MustParseSemantic(oldestRelease)):
		return fmt.Errorf("a check needs Kueue %s or later", oldestRelease)
	}
	return nil
}

// installation describes how Kueue is installed in the user's cluster.
type installation struct {
	check.Installation
	// gates has the feature gates from the --feature-gates flag.
	gates map[string]any
	// config is Kueue's Configuration with gates merged in, or nil.
	config   map[string]any
	configAt yamlfile.Pos
	// unread says why the Configuration could not be read.
	unread error
}

// findKueue looks for Kueue's Deployment in all namespaces. If that is forbidden, it looks only in the usual namespace.
func findKueue(ctx context.Context, client kubernetes.Interface, usualNamespace string, f *check.Findings) (installation, error) {
	deployments, err := client.AppsV1().Deployments(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	notFound := "no Deployment has Kueue's image or labels"
	if apierrors.IsForbidden(err) {
		notFound = fmt.Sprintf("it is not in %s, and %v", usualNamespace, err)
		deployments, err = client.AppsV1().Deployments(usualNamespace).List(ctx, metav1.ListOptions{})
	}
	var found []appsv1.Deployment
	switch {
	case apierrors.IsForbidden(err):
		notFound = err.Error()
	case err != nil:
		return installation{}, err
	default:
		found = slices.DeleteFunc(deployments.Items, func(d appsv1.Deployment) bool { return kueueContainer(&d) == nil })
	}
	if len(found) == 0 {
		f.Warnf(check.FindingID("kueue-not-found"), check.WholeCluster, "Kueue's Deployment was not found, so its release and its flags are unknown: %s", notFound)
		return readUnmountedConfig(ctx, client, usualNamespace), nil
	}
	running := slices.DeleteFunc(slices.Clone(found), func(d appsv1.Deployment) bool { return d.Spec.Replicas != nil && *d.Spec.Replicas == 0 })
	if len(running) == 0 {
		stopped := readInstallation(ctx, client, &found[0])
		f.Warnf(check.FindingID("kueue-stopped"), stopped.At, "Kueue is scaled to 0, so the cluster admits no work now")
		return stopped, nil
	}
	installed := readInstallation(ctx, client, &running[0])
	for _, other := range running[1:] {
		f.Warnf(check.FindingID("second-kueue", other.Namespace, other.Name), installed.At, "this was assumed to be Kueue, but the Deployment %s/%s looks like Kueue too", other.Namespace, other.Name)
	}
	return installed, nil
}

// kueueContainer returns the container that runs Kueue, or nil.
func kueueContainer(d *appsv1.Deployment) *corev1.Container {
	containers := d.Spec.Template.Spec.Containers
	if i := slices.IndexFunc(containers, func(c corev1.Container) bool { return kueueImage.MatchString(c.Image) }); i >= 0 {
		return &containers[i]
	}
	labels := maps.Collect(maps.All(d.Spec.Template.Labels))
	maps.Copy(labels, d.Labels)
	hasLabels := labels["control-plane"] == "controller-manager" && (labels["app.kubernetes.io/name"] == "kueue" || labels["app.openshift.io/name"] == "kueue")
	if len(containers) == 0 || !hasLabels && d.Name != "kueue-controller-manager" {
		return nil
	}
	return &containers[max(slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == "manager" }), 0)]
}

func readInstallation(ctx context.Context, client kubernetes.Interface, d *appsv1.Deployment) installation {
	container := kueueContainer(d)
	installed := installation{Installation: check.InstallationOf(d, container.Image), gates: map[string]any{}}
	for gate := range strings.SplitSeq(flagValue(container, "feature-gates"), ",") {
		name, value, _ := strings.Cut(gate, "=")
		if enabled, err := strconv.ParseBool(strings.TrimSpace(value)); err == nil {
			installed.gates[strings.TrimSpace(name)] = enabled
		}
	}
	installed.configAt = installed.At
	if file := flagValue(container, "config"); file != "" {
		template := &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{*container}, Volumes: d.Spec.Template.Spec.Volumes}}
		if !path.IsAbs(file) {
			file = path.Join("/", container.WorkingDir, file)
		}
		installed.config, installed.unread = install.ReadConfig(component.Controller{Deployment: d.Name, ConfigFile: file}, template, func(name string) (*kube.Object, error) {
			configMap, err := client.CoreV1().ConfigMaps(d.Namespace).Get(ctx, name, metav1.GetOptions{})
			if err != nil {
				return nil, err
			}
			installed.configAt = check.InCluster("ConfigMap " + d.Namespace + "/" + name)
			return kube.Untyped(kube.ConfigMap, configMap)
		})
		if installed.unread == nil && len(installed.config) == 0 {
			installed.unread = fmt.Errorf("the ConfigMap has nothing for %s", file)
		}
	}
	if len(installed.gates) > 0 {
		installed.config = profile.Merge(installed.config, map[string]any{"featureGates": installed.gates})
	}
	if len(installed.config) > 0 {
		installed.config = profile.Merge(map[string]any{"apiVersion": kueueconfig.Group + "/v1beta2", "kind": "Configuration", "namespace": d.Namespace}, installed.config)
	}
	return installed
}

// readUnmountedConfig searches a namespace's ConfigMaps for Kueue's Configuration. It is used if no Deployment was found.
func readUnmountedConfig(ctx context.Context, client kubernetes.Interface, namespace string) installation {
	installed := installation{Installation: check.Installation{At: check.WholeCluster}, unread: fmt.Errorf("no ConfigMap in %s holds it", namespace)}
	configMaps, err := client.CoreV1().ConfigMaps(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		installed.unread = err
		return installed
	}
	// Use the newest ConfigMap, because kustomize leaves earlier versions behind.
	slices.SortStableFunc(configMaps.Items, func(a, b corev1.ConfigMap) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for _, configMap := range configMaps.Items {
		if text := configMap.Data[kueueconfig.FileName]; strings.Contains(text, kueueconfig.Group) {
			installed.configAt = check.InCluster("ConfigMap " + namespace + "/" + configMap.Name)
			installed.config, installed.unread = install.ParseConfig([]byte(text))
		}
	}
	return installed
}

// flagValue returns the last value of a flag, in any form that Go's flag package accepts.
func flagValue(container *corev1.Container, name string) (value string) {
	args := slices.Concat(container.Command, container.Args)
	for i, arg := range args {
		switch flag, given, hasValue := strings.Cut(arg, "="); {
		case flag != "-"+name && flag != "--"+name:
		case hasValue:
			value = given
		case i+1 < len(args):
			value = args[i+1]
		}
	}
	return value
}

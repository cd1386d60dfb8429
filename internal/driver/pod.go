package driver

import (
	"context"
	"maps"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// readPod works out the arguments, variables and files that a kubelet would give the main container.
func readPod(ctx context.Context, client kubernetes.Interface, namespace string, pod *corev1.PodTemplateSpec, launch *component.Launch) (err error) {
	configMap := func(name string, optional *bool) map[string]string {
		found, getErr := client.CoreV1().ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
		if getErr == nil {
			return found.Data
		}
		if optional == nil || !*optional || !apierrors.IsNotFound(getErr) {
			err = getErr
		}
		return nil
	}
	container := install.MainContainer(pod)
	launch.Args = slices.Concat(container.Command[min(1, len(container.Command)):], container.Args)
	launch.Env, launch.Files = map[string]string{}, map[string]string{}
	for _, source := range container.EnvFrom {
		if from := source.ConfigMapRef; from != nil {
			for name, value := range maps.All(configMap(from.Name, from.Optional)) {
				launch.Env[source.Prefix+name] = value
			}
		}
	}
	fields := map[string]string{"metadata.namespace": namespace, "metadata.name": pod.Name}
	for _, variable := range container.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
			launch.Env[variable.Name] = variable.Value
		case from.FieldRef != nil:
			launch.Env[variable.Name] = fields[from.FieldRef.FieldPath]
		case from.ConfigMapKeyRef != nil:
			launch.Env[variable.Name] = configMap(from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional)[from.ConfigMapKeyRef.Key]
		}
	}
	for _, mount := range container.VolumeMounts {
		i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && v.ConfigMap != nil })
		if i < 0 {
			continue
		}
		for key, content := range configMap(pod.Spec.Volumes[i].ConfigMap.Name, pod.Spec.Volumes[i].ConfigMap.Optional) {
			switch mount.SubPath {
			case "":
				launch.Files[path.Join(mount.MountPath, key)] = content
			case key:
				launch.Files[mount.MountPath] = content
			}
		}
	}
	return err
}

package install

import (
	"crypto/sha256"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Configure writes settings into the pod template of a controller, given by its index. If they change its
// configuration file, it mounts a changed copy of the ConfigMap and returns that copy. The original stays as it is.
func Configure(c *component.Component, index int, template *corev1.PodTemplateSpec, settings map[string]any, readConfigMap func(name string) (*kube.Object, error)) (*kube.Object, error) {
	controller, container := c.Controllers[index], MainContainer(template)
	if !slices.ContainsFunc(c.SettingsOf(index, settings), func(name string) bool { return c.Settings[name].Config != "" }) {
		c.Configure(index, container, nil, settings)
		return nil, nil
	}
	source, key := findMounted(template, controller.ConfigFile)
	if source == nil {
		return nil, fmt.Errorf("the Deployment %s mounts no ConfigMap at %s", controller.Deployment, controller.ConfigFile)
	}
	original, err := readConfigMap(source.Name)
	if err != nil {
		return nil, err
	}
	config, err := ParseConfig([]byte(kube.Field[string](original, "data", key)))
	if err != nil {
		return nil, fmt.Errorf("the key %s of the ConfigMap %s: %w", key, source.Name, err)
	}
	changed := c.Configure(index, container, config, settings)
	if reflect.DeepEqual(changed, config) {
		return nil, nil
	}
	text, err := yaml.Marshal(changed)
	if err != nil {
		return nil, err
	}
	source.Name = fmt.Sprintf("%s-%.4x", source.Name, sha256.Sum256(text))
	copied := kube.NewObject(kube.ConfigMap, controller.Namespace, source.Name)
	copied.Object["data"] = profile.Merge(kube.Field[map[string]any](original, "data"), map[string]any{key: string(text)})
	return copied, nil
}

// ParseConfig reads a controller's configuration file. Whole numbers stay whole.
func ParseConfig(text []byte) (map[string]any, error) {
	config := map[string]any{}
	err := utilyaml.Unmarshal(text, &config)
	return config, err
}

// findMounted returns the ConfigMap and the key that a file of the main container comes from, or nil.
func findMounted(template *corev1.PodTemplateSpec, file string) (*corev1.ConfigMapVolumeSource, string) {
	for _, mount := range MainContainer(template).VolumeMounts {
		i := slices.IndexFunc(template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && v.ConfigMap != nil })
		inside, isBelow := strings.CutPrefix(file+"/", path.Clean(mount.MountPath)+"/")
		if i < 0 || !isBelow {
			continue
		}
		source, name := template.Spec.Volumes[i].ConfigMap, path.Join(mount.SubPath, inside)
		for _, item := range source.Items {
			if item.Path == name {
				return source, item.Key
			}
		}
		return source, name
	}
	return nil, ""
}

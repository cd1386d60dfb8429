package install

import (
	"crypto/sha256"
	"fmt"
	"path"
	"reflect"
	"regexp"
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
	file, err := readMounted(controller, template, readConfigMap)
	if err != nil {
		return nil, err
	}
	changed := c.Configure(index, container, file.config, settings)
	if reflect.DeepEqual(changed, file.config) {
		return nil, nil
	}
	text, err := yaml.Marshal(changed)
	if err != nil {
		return nil, err
	}
	file.source.Name = fmt.Sprintf("%s-%.4x", file.source.Name, sha256.Sum256(text))
	copied := kube.NewObject(kube.ConfigMap, controller.Namespace, file.source.Name)
	copied.Object["data"] = profile.Merge(kube.Field[map[string]any](file.configMap, "data"), map[string]any{file.key: string(text)})
	return copied, nil
}

var hashOfCopy = regexp.MustCompile(`^-[0-9a-f]{8}$`)

// IsCopyOf reports whether a ConfigMap's name is one that Configure gives to a copy of another.
func IsCopyOf(name, original string) bool {
	suffix, found := strings.CutPrefix(name, original)
	return found && hashOfCopy.MatchString(suffix)
}

// ReadConfig returns the configuration file that a controller's pod template mounts.
func ReadConfig(controller component.Controller, template *corev1.PodTemplateSpec, readConfigMap func(name string) (*kube.Object, error)) (map[string]any, error) {
	file, err := readMounted(controller, template, readConfigMap)
	return file.config, err
}

// mountedFile is a controller's configuration, and where it comes from.
type mountedFile struct {
	config    map[string]any
	source    *corev1.ConfigMapVolumeSource
	configMap *kube.Object
	key       string
}

func readMounted(controller component.Controller, template *corev1.PodTemplateSpec, readConfigMap func(name string) (*kube.Object, error)) (file mountedFile, err error) {
	if file.source, file.key = findMounted(template, controller.ConfigFile); file.source == nil {
		return file, fmt.Errorf("the Deployment %s mounts no ConfigMap at %s", controller.Deployment, controller.ConfigFile)
	}
	if file.configMap, err = readConfigMap(file.source.Name); err != nil {
		return file, err
	}
	if file.config, err = ParseConfig([]byte(kube.Field[string](file.configMap, "data", file.key))); err != nil {
		return file, fmt.Errorf("the key %s of the ConfigMap %s: %w", file.key, file.source.Name, err)
	}
	return file, nil
}

// ParseConfig reads a controller's configuration file. Integers are not converted to floats.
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

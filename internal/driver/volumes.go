package driver

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/node"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// podFiles writes a pod's files under a folder of this machine.
type podFiles struct {
	client *kube.Client
	pod    *corev1.Pod
	root   string
	// configChanges are merged into the file at configFile.
	configFile    string
	configChanges map[string]any
}

// path translates a path in the pod to one on this machine.
func (c podFiles) path(inside string) string { return filepath.Join(c.root, path.Clean("/"+inside)) }

// mountVolumes writes the files of the container's volumes, and keeps them current until the context ends.
// The updates matter, because a controller that manages its own certificate waits for its Secret to appear in the volume.
func (c *container) mountVolumes(ctx context.Context) error {
	for _, mount := range c.spec.VolumeMounts {
		if mount.MountPath == serviceAccountDir {
			continue
		}
		i := slices.IndexFunc(c.pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
		if err := c.mountVolume(ctx, mount, c.pod.Spec.Volumes[i]); err != nil {
			return fmt.Errorf("the volume %s: %w", mount.Name, err)
		}
	}
	return nil
}

func (c podFiles) mountVolume(ctx context.Context, mount corev1.VolumeMount, volume corev1.Volume) error {
	sources := node.ProjectionsOf(volume)
	if mount.SubPath == "" || len(sources) == 0 {
		if err := os.MkdirAll(c.path(mount.MountPath), 0o755); err != nil {
			return err
		}
	}
	for _, source := range sources {
		if err := c.project(ctx, mount, volume, source); err != nil {
			return err
		}
		scope, changes := scopeOf(source, c.pod)
		// A kubelet never updates a file that is mounted by its subPath.
		if !changes || mount.SubPath != "" {
			continue
		}
		// As with a kubelet, the old files stay if the new ones cannot be read.
		refresh := kube.OnChange(func(change kube.Change) { _ = c.after(change).project(ctx, mount, volume, source) })
		if err := kube.NewWatcher(ctx, c.client, refresh).Sync(ctx, scope); err != nil {
			return err
		}
	}
	return nil
}

// after returns a copy with the pod's new labels and annotations, if the change is to that pod.
func (c podFiles) after(change kube.Change) podFiles {
	if change.Object.GetUID() == c.pod.UID {
		changed := *c.pod
		changed.Labels, changed.Annotations = change.Object.GetLabels(), change.Object.GetAnnotations()
		c.pod = &changed
	}
	return c
}

// scopeOf returns the scope of the object that a projection reads, and reports whether the projected content can change.
func scopeOf(source corev1.VolumeProjection, pod *corev1.Pod) (kube.Scope, bool) {
	switch {
	case source.ConfigMap != nil:
		return kube.Scope{Kind: kube.ConfigMap, Namespace: pod.Namespace, Name: source.ConfigMap.Name}, true
	case source.Secret != nil:
		return kube.Scope{Kind: kube.Secret, Namespace: pod.Namespace, Name: source.Secret.Name}, true
	case source.DownwardAPI != nil:
		return kube.Scope{Kind: kube.Pod, Namespace: pod.Namespace, Name: pod.Name}, slices.ContainsFunc(source.DownwardAPI.Items, canChange)
	}
	return kube.Scope{}, false
}

// project writes the files of one source into a mount.
func (c podFiles) project(ctx context.Context, mount corev1.VolumeMount, volume corev1.Volume, source corev1.VolumeProjection) error {
	files, err := c.readFiles(ctx, source)
	if err != nil {
		return err
	}
	// The reverse order writes tls.key before tls.crt, which is the file that controllers wait for.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(files))) {
		inside, isMounted := name, true
		if mount.SubPath != "" {
			inside, isMounted = strings.CutPrefix(name+"/", mount.SubPath+"/")
		}
		if !isMounted {
			continue
		}
		if err := c.writeFileWithMode(path.Join(mount.MountPath, inside), files[name], modeOf(volume, source, name)); err != nil {
			return err
		}
	}
	return nil
}

// readFiles returns a source's files by their paths in the volume.
func (c podFiles) readFiles(ctx context.Context, source corev1.VolumeProjection) (map[string][]byte, error) {
	from := dataReader{c.client, c.pod.Namespace}
	switch {
	case source.ConfigMap != nil:
		data, err := from.configMap(ctx, source.ConfigMap.Name, source.ConfigMap.Optional)
		if err != nil {
			return nil, err
		}
		return pickItems(data, source.ConfigMap.Items, source.ConfigMap.Optional)
	case source.Secret != nil:
		data, err := from.secret(ctx, source.Secret.Name, source.Secret.Optional)
		if err != nil {
			return nil, err
		}
		return pickItems(data, source.Secret.Items, source.Secret.Optional)
	case source.ServiceAccountToken != nil:
		token, err := c.requestToken(ctx, source.ServiceAccountToken.Audience)
		return map[string][]byte{source.ServiceAccountToken.Path: []byte(token)}, err
	case source.DownwardAPI != nil:
		return downwardFiles(c.pod, source.DownwardAPI.Items), nil
	}
	return nil, nil
}

func pickItems(data map[string][]byte, items []corev1.KeyToPath, optional *bool) (map[string][]byte, error) {
	if len(items) == 0 {
		return data, nil
	}
	files := map[string][]byte{}
	for _, item := range items {
		if content, found := data[item.Key]; found {
			files[item.Path] = content
		} else if !ptr.Deref(optional, false) {
			return nil, fmt.Errorf("there is no key %s", item.Key)
		}
	}
	return files, nil
}

// modeOf returns the permissions of one file of a volume. The owner can always read it, because every pod's user maps to that owner.
func modeOf(volume corev1.Volume, source corev1.VolumeProjection, name string) fs.FileMode {
	mode := cmp.Or(
		ptr.Deref(volume.ConfigMap, corev1.ConfigMapVolumeSource{}).DefaultMode,
		ptr.Deref(volume.Secret, corev1.SecretVolumeSource{}).DefaultMode,
		ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).DefaultMode,
		ptr.Deref(volume.DownwardAPI, corev1.DownwardAPIVolumeSource{}).DefaultMode,
	)
	for _, item := range ptr.Deref(source.DownwardAPI, corev1.DownwardAPIProjection{}).Items {
		if item.Path == name {
			mode = cmp.Or(item.Mode, mode)
		}
	}
	for _, item := range slices.Concat(ptr.Deref(source.ConfigMap, corev1.ConfigMapProjection{}).Items, ptr.Deref(source.Secret, corev1.SecretProjection{}).Items) {
		if item.Path == name {
			mode = cmp.Or(item.Mode, mode)
		}
	}
	return fs.FileMode(ptr.Deref(mode, corev1.ConfigMapVolumeSourceDefaultMode)).Perm() | 0o400
}

func (c podFiles) writeFile(inside string, content []byte) error {
	return c.writeFileWithMode(inside, content, 0o600)
}

// writeFileWithMode replaces a file atomically, so that the program never reads a partial file.
func (c podFiles) writeFileWithMode(inside string, content []byte, mode fs.FileMode) error {
	if inside == c.configFile && len(c.configChanges) > 0 {
		config, err := install.ParseConfig(content)
		if err != nil {
			return fmt.Errorf("%s: %w", inside, err)
		}
		if content, err = yaml.Marshal(profile.Merge(config, c.configChanges)); err != nil {
			return err
		}
	}
	file := c.path(inside)
	if old, err := os.ReadFile(file); err == nil && bytes.Equal(old, content) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(file+".new", content, mode); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

const (
	serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"
	kubeconfigFile    = "/tmp/.kube/config"
)

// writeCredentials gives the container its ServiceAccount's token, both as a pod has it and in a kubeconfig.
func (c *container) writeCredentials(ctx context.Context) error {
	token, err := c.requestToken(ctx, "")
	if err != nil {
		return err
	}
	kubeconfig, err := kube.Kubeconfig(c.server.config.Host, c.server.config.CAData, c.pod.Namespace, token)
	if err != nil {
		return err
	}
	for name, content := range map[string][]byte{
		kubeconfigFile:                   kubeconfig,
		serviceAccountDir + "/token":     []byte(token),
		serviceAccountDir + "/ca.crt":    c.server.config.CAData,
		serviceAccountDir + "/namespace": []byte(c.pod.Namespace),
	} {
		if err := c.writeFile(name, content); err != nil {
			return err
		}
	}
	return nil
}

// requestToken returns a token of the pod's ServiceAccount. An empty audience means the API server.
func (c podFiles) requestToken(ctx context.Context, audience string) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(kube.Lifetime.Seconds()))}}
	if audience != "" {
		request.Spec.Audiences = []string{audience}
	}
	account := cmp.Or(c.pod.Spec.ServiceAccountName, "default")
	granted, err := c.client.CoreV1().ServiceAccounts(c.pod.Namespace).CreateToken(ctx, account, request, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return granted.Status.Token, nil
}

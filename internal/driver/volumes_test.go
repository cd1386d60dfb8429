package driver

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// filesOf returns the content of each of a container's files, by its path in the container.
func filesOf(t *testing.T, c *container) map[string]string {
	t.Helper()
	files, root := map[string]string{}, os.DirFS(c.root)
	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(root, name)
		files["/"+name] = string(content)
		return err
	}))
	return files
}

func withVolume(t *testing.T, volume, mount string) *container {
	t.Helper()
	return newContainer(t, fmt.Sprintf("{volumes: [{name: v, %s}], containers: [{volumeMounts: [{name: v, %s}]}]}", volume, cmp.Or(mount, "mountPath: /v")))
}

func TestMountVolumes(t *testing.T) {
	for name, tc := range map[string]struct {
		volume, mount, err string
		want               map[string]string
	}{
		"a ConfigMap": {volume: "configMap: {name: settings}", want: map[string]string{"/v/level": "2", "/v/config.yaml": "workers: 1\n"}},
		"a Secret":    {volume: "secret: {secretName: keys}", want: map[string]string{"/v/token": "secret"}},
		"some items":  {volume: "configMap: {name: settings, items: [{key: level, path: log/level}]}", want: map[string]string{"/v/log/level": "2"}},
		"a subPath":   {volume: "configMap: {name: settings}", mount: "mountPath: /level.txt, subPath: level", want: map[string]string{"/level.txt": "2"}},
		"a projection": {
			volume: "projected: {sources: [{secret: {name: keys}}, {downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}]}",
			want:   map[string]string{"/v/token": "secret", "/v/name": "manager-1"},
		},
		"an empty folder":           {volume: "emptyDir: {}", want: map[string]string{}},
		"a missing optional Secret": {volume: "secret: {secretName: gone, optional: true}", want: map[string]string{}},
		"a missing optional item":   {volume: "secret: {secretName: keys, optional: true, items: [{key: gone, path: p}]}", want: map[string]string{}},
		"a missing item":            {volume: "secret: {secretName: keys, items: [{key: gone, path: p}]}", err: "the volume v: there is no key gone"},
		"a missing Secret":          {volume: "secret: {secretName: gone}", err: `the volume v: secrets "gone" not found`},
	} {
		t.Run(name, func(t *testing.T) {
			c := withVolume(t, tc.volume, tc.mount)
			err := c.mountVolumes(t.Context())
			if tc.err != "" {
				require.ErrorContains(t, err, tc.err)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, tc.want, filesOf(t, c))
			if tc.mount == "" {
				assert.DirExists(t, c.path("/v"))
			}
		})
	}
}

func TestLocalChangesAreMergedIntoTheConfigFile(t *testing.T) {
	c := withVolume(t, "configMap: {name: settings}", "")
	c.configFile, c.configChanges = "/v/config.yaml", map[string]any{"port": int64(40000)}
	require.NoError(t, c.mountVolumes(t.Context()))
	assert.Equal(t, map[string]string{"/v/level": "2", "/v/config.yaml": "port: 40000\nworkers: 1\n"}, filesOf(t, c))
}

func TestASecretThatComesLaterIsMounted(t *testing.T) {
	c := withVolume(t, "secret: {secretName: certs, optional: true}", "")
	require.NoError(t, c.mountVolumes(t.Context()))
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "certs", Namespace: "system", UID: "1", ResourceVersion: "1"}, Data: map[string][]byte{"tls.crt": []byte("new")},
	}
	_, err := c.client.CoreV1().Secrets("system").Create(t.Context(), secret, metav1.CreateOptions{})
	require.NoError(t, err)
	watched, err := kube.Untyped(kube.Secret, secret)
	require.NoError(t, err)
	_, err = c.client.Create(t.Context(), watched)
	require.NoError(t, err)
	assert.Eventually(t, func() bool {
		content, _ := os.ReadFile(c.path("/v/tls.crt"))
		return string(content) == "new"
	}, time.Minute, 10*time.Millisecond)
}

// Package workloads runs the programs of the built-in scenarios' pods as local processes, since no simulation runs them.
// Its tests need the folder that install.sh fills.
package workloads

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/fixtures"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
)

// Home returns the folder with python/ and mnist/, or skips the test.
func Home(t *testing.T) string {
	t.Helper()
	home := os.Getenv("SEATRIAL_WORKLOADS")
	if home == "" {
		t.Skip("needs PyTorch and the MNIST sample; run make test-workloads")
	}
	return home
}

// Objects returns what the first case of a built-in scenario applies, with the local data and these MNIST parameters.
// Objects that depend on the cluster or on earlier steps are left out.
func Objects(t *testing.T, name string, mnist map[string]any) []*kube.Object {
	t.Helper()
	config := testconfig.Default(t, map[string]any{"mnist": profile.Merge(map[string]any{"data": filepath.Join(Home(t), "mnist")}, mnist)})
	all, err := scenario.LoadAll(scenario.Root{FS: fixtures.FS}, config.Vocabulary())
	require.NoError(t, err)
	i := slices.IndexFunc(all, func(s *scenario.Scenario) bool { return s.Name == name })
	require.GreaterOrEqual(t, i, 0, "no scenario %s", name)
	run := all[i].Runs()[0]
	values := map[string]any{}
	vars := engine.Variables(config.Profile, true).WithNamespace("local").With("id", "local").With("case", map[string]any(run.Case)).With("values", values)
	for _, value := range run.Values {
		values[value.Name], _ = expr.Render(value.Template, vars)
	}
	var objects []*kube.Object
	for _, step := range run.AllSteps() {
		for _, template := range step.Objects {
			if object, err := run.Render(template, vars); err == nil && step.Verb == scenario.Apply {
				objects = append(objects, &kube.Object{Object: object})
			}
		}
	}
	return objects
}

// PodWith finds the first pod spec, at any depth of the objects, whose first container has this name.
func PodWith(t *testing.T, objects []*kube.Object, container string) *corev1.PodSpec {
	t.Helper()
	var pending []any
	for _, object := range objects {
		pending = append(pending, object.Object)
	}
	for ; len(pending) > 0; pending = pending[1:] {
		switch value := pending[0].(type) {
		case []any:
			pending = append(pending, value...)
		case map[string]any:
			if pod, err := kube.Typed[corev1.PodSpec](&kube.Object{Object: value}); err == nil && len(pod.Containers) > 0 && pod.Containers[0].Name == container {
				return pod
			}
			for _, field := range value {
				pending = append(pending, field)
			}
		}
	}
	require.FailNow(t, "no pod has the container "+container)
	return nil
}

// Mount writes the ConfigMaps that a pod's first container mounts. It returns a function that
// turns a word which begins with a mount path into one that begins with the local folder.
func Mount(t *testing.T, objects []*kube.Object, pod *corev1.PodSpec) func(word string) string {
	t.Helper()
	root := t.TempDir()
	var mounted []string
	for _, mount := range pod.Containers[0].VolumeMounts {
		v := slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && v.ConfigMap != nil })
		if v < 0 {
			continue
		}
		o := slices.IndexFunc(objects, func(o *kube.Object) bool {
			return o.GetKind() == "ConfigMap" && o.GetName() == pod.Volumes[v].ConfigMap.Name
		})
		require.GreaterOrEqual(t, o, 0, "the scenario applies no ConfigMap for the volume %s", mount.Name)
		require.NoError(t, os.MkdirAll(filepath.Join(root, mount.MountPath), 0o755))
		for name, text := range kube.Field[map[string]any](objects[o], "data") {
			require.NoError(t, os.WriteFile(filepath.Join(root, mount.MountPath, name), []byte(text.(string)), 0o644))
		}
		mounted = append(mounted, mount.MountPath)
	}
	return func(word string) string {
		if slices.ContainsFunc(mounted, func(path string) bool { return strings.HasPrefix(word, path+"/") }) {
			return root + word
		}
		return word
	}
}

// RunPod runs the command of a pod's first container, with the installed Python in place of its image.
func RunPod(t *testing.T, objects []*kube.Object, pod *corev1.PodSpec) (output string, err error) {
	t.Helper()
	local, container := Mount(t, objects, pod), pod.Containers[0]
	words := slices.Concat(container.Command, container.Args)
	for i := range words {
		words[i] = local(words[i])
	}
	command := exec.CommandContext(t.Context(), filepath.Join(Home(t), "python", "bin", words[0]), words[1:]...)
	command.Env = os.Environ()
	for _, variable := range container.Env {
		command.Env = append(command.Env, variable.Name+"="+local(variable.Value))
	}
	out, err := command.CombinedOutput()
	t.Logf("%s", out)
	return string(out), err
}

// Accuracy reads what the training printed.
func Accuracy(t *testing.T, output string) float64 {
	t.Helper()
	found := regexp.MustCompile(`test accuracy: ([\d.]+)`).FindStringSubmatch(output)
	require.NotNil(t, found, "the training printed no accuracy")
	accuracy, err := strconv.ParseFloat(found[1], 64)
	require.NoError(t, err)
	return accuracy
}

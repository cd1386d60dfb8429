package profile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEnvironmentOf(t *testing.T) {
	environments := map[string]bool{"busybox": true, "python:3.11": true, "python": true, "host:5000/app": true, "ray:2": true}
	for image, want := range map[string]string{
		"busybox": "busybox", "busybox:1.37": "busybox", "busybox@sha256:0": "busybox", "python:3.11": "python:3.11", "python:3.12": "python",
		"python:3.11@sha256:0": "python:3.11", "host:5000/app": "host:5000/app", "host:5000/app:v1": "host:5000/app", "ray:3": "", "ray": "", "host": "",
	} {
		key, found := EnvironmentOf(environments, image)
		assert.Equal(t, want, key, image)
		assert.Equal(t, want != "", found, image)
	}
}

func TestAnEnvironmentIsReplacedWhole(t *testing.T) {
	base := Default()
	base.Environments = map[string]Environment{"a": {Conda: []string{"python"}, Pip: []string{"x"}}, "b": {Dir: "/b"}}
	got, err := base.Overlay("p.yaml", "/home", strings.NewReader("environments: {a: {dir: venv, mounts: {/data: sample}}}"), nil)
	require.NoError(t, err)
	assert.Equal(t, map[string]Environment{"a": {Dir: "/home/venv", Mounts: map[string]string{"/data": "/home/sample"}}, "b": {Dir: "/b"}}, got.Environments)
}

func TestBadEnvironments(t *testing.T) {
	for text, want := range map[string]string{
		"{pip: [x]}":            "p.yaml:2: pip needs a Python",
		"{datasets: [cifar]}":   `p.yaml:2: unknown dataset "cifar"`,
		"{mounts: {data: ./x}}": "p.yaml:2: data is a path in the container",
	} {
		_, err := Default().Overlay("p.yaml", "", strings.NewReader("environments:\n  a: "+text), nil)
		assert.ErrorContains(t, err, want)
	}
}

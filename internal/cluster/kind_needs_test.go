package cluster

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

type inspected struct {
	Engine
	machine Machine
}

func (i inspected) Inspect([]string) (Machine, error) { return i.machine, nil }

func TestKindSaysWhatDockerLacks(t *testing.T) {
	for want, machine := range map[string]Machine{
		"":                              {CPUs: 3, Memory: 5 << 30, FreeDisk: -1},
		"need 3 CPUs, and Docker has 2": {CPUs: 2, Memory: 5 << 30, FreeDisk: -1},
		"4.0 GiB of memory, and the selected scenarios need 5.0 GiB":     {Memory: 4 << 30, FreeDisk: 10 << 30},
		"9.0 GiB of disk free, and the selected scenarios need 10.0 GiB": {Memory: 5 << 30, FreeDisk: 9 << 30},
		"lacks the image mcad:v1":                                        {Memory: 5 << 30, FreeDisk: -1, MissingImages: []string{"mcad:v1"}},
	} {
		err := Kind{Engine: inspected{machine: machine}, LargestRoom: []capacity.Amounts{{"cpu": 1500, "memory": 2 << 30}}}.checkMachine()
		if want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, want)
		}
	}
}

func TestWhichNodeImageKindGets(t *testing.T) {
	standard := profile.Default().Kind.NodeImage
	for name, test := range map[string]struct{ given, node, image, kubernetes string }{
		"the default":         {given: standard, node: "{role: worker}", image: standard, kubernetes: "v1.34.3"},
		"the configuration's": {given: standard, node: "{image: 'kindest/node:v1.33.1@sha256:0'}", kubernetes: "v1.33.1"},
		"the profile's":       {given: "mine", node: "{image: other}", image: "mine"},
	} {
		dir := testkit.WriteFiles(t, map[string]string{"kind.yaml": "nodes: [" + test.node + "]"})
		var k Kind
		k.Profile.Kind = profile.Kind{NodeImage: test.given, Config: filepath.Join(dir, "kind.yaml")}
		settings, kubernetes, err := k.settings()
		require.NoError(t, err)
		assert.Equal(t, []string{test.image, test.kubernetes}, []string{settings.NodeImage, kubernetes}, name)
	}
}

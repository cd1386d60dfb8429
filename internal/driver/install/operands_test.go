package install

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/tests/testcomponent"
)

func TestWhichDeploymentIsLeftToAnOperator(t *testing.T) {
	c := testcomponent.Load(t, "name: mine\ncontrollers: [{deployment: operator}, {deployment: scheduler}]", nil)
	for inManifests, want := range map[string]bool{
		"operator":                true,
		"operator dashboard":      true,
		"operator scheduler":      false,
		"operator mine-scheduler": false,
		"operator schedulor":      false,
		"dashboard":               false,
	} {
		objects := lists.Map(strings.Fields(inManifests), func(name string) *kube.Object { return kube.NewObject(kube.Deployment, "", name) })
		assert.Equal(t, want, isLeftToOperator(c, 1, objects), inManifests)
	}
}

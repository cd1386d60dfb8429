package platform

import (
	"context"
	"testing"

	"github.com/seatrial-k8s/seatrial/e2e"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var suite = e2e.Suite{
	Scenarios: "scenarios", Profile: "profile.yaml", CRDs: "crds",
	Features:   []e2e.Feature{widgetGrows},
	Validators: map[string]e2e.Validator{"has-settings": hasSettings},
}

func TestMain(m *testing.M)      { suite.Main(m) }
func TestScenarios(t *testing.T) { suite.Run(t) }

func hasSettings(ctx context.Context, scene *e2e.Scene) error {
	_, err := scene.Client.CoreV1().ConfigMaps(scene.Namespace).Get(ctx, scene.Args["name"].(string), metav1.GetOptions{})
	return err
}

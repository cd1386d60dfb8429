package install_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial-k8s/seatrial/internal/driver/install"
)

func TestPodsOfLeavesOutADeploymentWithTheSameSelector(t *testing.T) {
	deployment := &appsv1.Deployment{}
	deployment.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": "stack"}}
	deployment.Spec.Template.Labels = map[string]string{"app": "stack", "component": "scheduler"}

	selector, err := labels.Parse(install.PodsOf(deployment, "system").Labels)

	require.NoError(t, err)
	assert.True(t, selector.Matches(labels.Set{"app": "stack", "component": "scheduler", "pod-template-hash": "1"}))
	assert.False(t, selector.Matches(labels.Set{"app": "stack", "component": "webhook"}))
}

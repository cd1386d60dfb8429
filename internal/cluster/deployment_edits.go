package cluster

import (
	"context"
	"encoding/json"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/seatrial-k8s/seatrial/internal/cluster/undo"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// revisionAnnotation is on every Deployment that its controller has seen.
const revisionAnnotation = "deployment.kubernetes.io/revision"

// addEdit records a scenario's change to a controller's Deployment, so that a restart keeps it and teardown undoes it.
func (d *deploymentController) addEdit(ctx context.Context, index int, before, after *kube.Object) error {
	if before.GetAnnotations()[revisionAnnotation] != "" && after.GetAnnotations()[revisionAnnotation] == "" {
		return errors.New("this would replace all its annotations, and one of them must hold its old values; change single annotations")
	}
	if err := undo.Announce(ctx, d.client, d.config.Run, before, after); err != nil {
		return err
	}
	patch, err := strategicpatch.CreateTwoWayMergeMapPatch(
		map[string]any{"spec": before.Object["spec"]}, map[string]any{"spec": after.Object["spec"]}, appsv1.Deployment{})
	if err != nil {
		return err
	}
	return d.edit(index, patch)
}

func (d *deploymentController) SetReplicas(only string, replicas int32) (err error) {
	for _, index := range d.component.ControllersNamed(only) {
		if d.installation.isOperand(index) {
			return install.NotConfigurable(d.component.Controllers[index])
		}
		err = errors.Join(err, d.edit(index, map[string]any{"spec": map[string]any{"replicas": replicas}}))
	}
	return err
}

// edit adds a strategic merge patch to those that each start applies to a controller's Deployment.
func (d *deploymentController) edit(index int, patch map[string]any) error {
	data, err := json.Marshal(patch)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.edits == nil {
		d.edits = map[int][][]byte{}
	}
	d.edits[index] = append(d.edits[index], data)
	return err
}

// withEdits returns a controller's Deployment with the scenario's own changes.
func (d *deploymentController) withEdits(index int, original *appsv1.Deployment) (*appsv1.Deployment, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	data, err := json.Marshal(original)
	for i := 0; err == nil && i < len(d.edits[index]); i++ {
		data, err = strategicpatch.StrategicMergePatch(data, d.edits[index][i], appsv1.Deployment{})
	}
	if err != nil {
		return nil, err
	}
	edited := &appsv1.Deployment{}
	return edited, json.Unmarshal(data, edited)
}

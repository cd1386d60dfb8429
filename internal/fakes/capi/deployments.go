package capi

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// renderedInAnnotation names the namespace that holds a deployment's rendered objects.
// For a deployment in a Region, that namespace is inside the regional cluster.
const renderedInAnnotation = "seatrial.test/rendered-in"

func (m *manager) reconcileDeployment(w *sim.World, deployment *clusterDeployment) {
	capiCluster := sim.Get[cluster](w, deployment.Annotations[renderedInAnnotation], deployment.Name)
	switch {
	case deleting(deployment) && capiCluster == nil:
		removeFinalizers(w, deployment)
	case deleting(deployment):
		if !deployment.Spec.CleanupOnDeletion || deleting(capiCluster) || cleanUp(w, capiCluster) {
			w.Delete(capiCluster)
		}
	case deployment.Generation > 1:
		w.Refuse(deployment, laterChanges)
	case capiCluster == nil:
		m.install(w, deployment)
	default:
		ready := meta.IsStatusConditionTrue(capiCluster.Status.Conditions, "Ready") || meta.IsStatusConditionTrue(capiCluster.Status.Conditions, "Available")
		report(w, deployment, map[string]bool{"HelmReleaseReady": true, "Ready": ready})
	}
}

func (m *manager) install(w *sim.World, deployment *clusterDeployment) {
	w.SetFinalizer(deployment, finalizer, true)
	var c *chart
	if template := sim.Get[clusterTemplate](w, deployment.Namespace, deployment.Spec.Template); template != nil && template.Status.Valid {
		c = chartNamed(template.Spec.Helm.ChartRef.Name)
	}
	cred := sim.Get[credential](w, deployment.Namespace, deployment.Spec.Credential)
	credentialReady := cred != nil && cred.Status.Ready
	report(w, deployment, map[string]bool{"TemplateReady": c != nil, "CredentialReady": credentialReady, "HelmReleaseReady": false, "Ready": false})
	switch _, _, countsOK := machineCounts(deployment.Spec.Config); {
	case c == nil || !credentialReady:
		// Wait until the template and the credential are ready.
	case !countsOK:
		w.Refuse(deployment, oddMachineCounts)
	case c.hosted && cred.Spec.Region == "":
		w.Refuse(deployment, hostedOutsideRegion)
	case !c.accepts(deployment.Spec.Config):
		w.Logf("%s does not install without all of %v", c.name, c.required)
	case m.elapsed(w, deployment, "install", chartInstall):
		namespace := deployment.Namespace
		if host := regionalCluster(w, cred.Spec.Region); host != nil {
			namespace = ensureInnerNamespace(w, host, namespace)
		}
		sim.Update(w, deployment, func(d *clusterDeployment) {
			metav1.SetMetaDataAnnotation(&d.ObjectMeta, renderedInAnnotation, namespace)
		})
		m.render(w, c, deployment, namespace)
	}
}

func report(w *sim.World, deployment *clusterDeployment, conditions map[string]bool) {
	sim.UpdateStatus(w, deployment, func(d *clusterDeployment) {
		for _, name := range slices.Sorted(maps.Keys(conditions)) {
			reporter{V1beta2, d.Generation, w.Now()}.set(&d.Status.Conditions, conditions[name], name)
		}
	})
}

package capi

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// homeAnnotation names the namespace that holds a deployment's rendered objects. In a Region that is another cluster's.
const homeAnnotation = "seatrial.test/rendered-in"

func (m *manager) reconcileDeployment(w *sim.World, deployment *clusterDeployment) {
	made := sim.Get[cluster](w, deployment.Annotations[homeAnnotation], deployment.Name)
	switch {
	case deleting(deployment) && made == nil:
		release(w, deployment)
	case deleting(deployment):
		if !deployment.Spec.CleanupOnDeletion || deleting(made) || cleanUp(w, made) {
			w.Delete(made)
		}
	case deployment.Generation > 1:
		w.Refuse(deployment, laterChanges)
	case made == nil:
		m.install(w, deployment)
	default:
		ready := meta.IsStatusConditionTrue(made.Status.Conditions, "Ready") || meta.IsStatusConditionTrue(made.Status.Conditions, "Available")
		report(w, deployment, map[string]bool{"HelmReleaseReady": true, "Ready": ready})
	}
}

func (m *manager) install(w *sim.World, deployment *clusterDeployment) {
	hold(w, deployment)
	var c *chart
	if template := sim.Get[clusterTemplate](w, deployment.Namespace, deployment.Spec.Template); template != nil && template.Status.Valid {
		c = chartNamed(template.Spec.Helm.ChartRef.Name)
	}
	access := sim.Get[credential](w, deployment.Namespace, deployment.Spec.Credential)
	hasAccess := access != nil && access.Status.Ready
	report(w, deployment, map[string]bool{"TemplateReady": c != nil, "CredentialReady": hasAccess, "HelmReleaseReady": false, "Ready": false})
	switch _, _, countsOK := machineCounts(deployment.Spec.Config); {
	case c == nil || !hasAccess:
	case !countsOK:
		w.Refuse(deployment, oddMachineCounts)
	case c.hosted && access.Spec.Region == "":
		w.Refuse(deployment, hostedAtHome)
	case !c.accepts(deployment.Spec.Config):
		w.Logf("%s does not install without all of %v", c.name, c.required)
	case m.took(w, deployment, "install", chartInstall):
		home := deployment.Namespace
		if host := regionalCluster(w, access.Spec.Region); host != nil {
			home = ensureInnerNamespace(w, host, home)
		}
		sim.Update(w, deployment, func(d *clusterDeployment) { metav1.SetMetaDataAnnotation(&d.ObjectMeta, homeAnnotation, home) })
		m.render(w, c, deployment, home)
	}
}

func report(w *sim.World, deployment *clusterDeployment, truths map[string]bool) {
	sim.UpdateStatus(w, deployment, func(d *clusterDeployment) {
		for _, name := range slices.Sorted(maps.Keys(truths)) {
			reporter{V1beta2, d.Generation, w.Now()}.set(&d.Status.Conditions, truths[name], name)
		}
	})
}

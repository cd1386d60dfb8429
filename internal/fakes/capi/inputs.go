package capi

import (
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

func validateTemplates(w *sim.World) {
	for _, template := range sim.List[clusterTemplate](w) {
		switch c := chartNamed(template.Spec.Helm.ChartRef.Name); {
		case c == nil:
			w.Refuse(template, otherCharts)
		case w.Running(c.cloud.name):
			sim.UpdateStatus(w, template, func(t *clusterTemplate) { t.Status.Valid = true })
		case !template.Status.Valid:
			w.Refuse(template, absentCloud)
		}
	}
}

func validateCredentials(w *sim.World) {
	for _, c := range sim.List[credential](w) {
		ready := hasIdentity(w, c) && (c.Spec.Region == "" || regionalCluster(w, c.Spec.Region) != nil)
		sim.UpdateStatus(w, c, func(c *credential) { c.Status.Ready = ready })
	}
}

// hasIdentity reports whether a Credential's identity exists and has its keys. It assumes that an Azure identity is valid,
// because the user creates it outside the scenario.
func hasIdentity(w *sim.World, c *credential) bool {
	if c.Spec.IdentityRef.Kind != AWSIdentity.Kind {
		return c.Spec.IdentityRef.Kind == "AzureClusterIdentity"
	}
	identity := sim.Get[awsIdentity](w, "", c.Spec.IdentityRef.Name)
	if identity == nil {
		return false
	}
	secret := find(w, kube.Secret, SystemNamespace(c.Namespace), identity.Spec.SecretRef)
	return secret != nil && kube.Field[string](secret, "data", "AccessKeyID") != "" && kube.Field[string](secret, "data", "SecretAccessKey") != ""
}

// installRegions simulates installing the providers on each Region's cluster, and reports the Region ready after that.
func (m *manager) installRegions(w *sim.World) {
	for _, r := range sim.List[region](w) {
		host := sim.Get[clusterDeployment](w, r.Spec.ClusterDeployment.Namespace, r.Spec.ClusterDeployment.Name)
		if host != nil && deleting(host) {
			w.Refuse(host, hostInUse)
		}
		ready := host != nil && meta.IsStatusConditionTrue(host.Status.Conditions, "Ready") && m.elapsed(w, r, "install", regionInstall)
		sim.UpdateStatus(w, r, func(r *region) { reporter{V1beta2, r.Generation, w.Now()}.set(&r.Status.Conditions, ready, "Ready") })
	}
}

// regionalCluster returns the Cluster of the named Region, or nil if the Region is missing or not ready.
func regionalCluster(w *sim.World, name string) *cluster {
	r := sim.Get[region](w, "", name)
	if r == nil || !meta.IsStatusConditionTrue(r.Status.Conditions, "Ready") {
		return nil
	}
	return sim.Get[cluster](w, r.Spec.ClusterDeployment.Namespace, r.Spec.ClusterDeployment.Name)
}

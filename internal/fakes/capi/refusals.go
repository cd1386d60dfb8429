package capi

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// inputCheck refuses a ClusterDeployment that the real manager's webhook would reject, because the fake cannot reproduce that webhook's messages.
var inputCheck = sim.Webhook{
	Name: "inputs.seatrial.test", Kind: ClusterDeployment, WhileStopped: true,
	Validate: func(w *sim.World, object, _ *kube.Object) error {
		deployment, err := kube.Typed[clusterDeployment](object)
		if err != nil {
			return err
		}
		template := sim.Get[clusterTemplate](w, deployment.Namespace, deployment.Spec.Template)
		cred := sim.Get[credential](w, deployment.Namespace, deployment.Spec.Credential)
		switch {
		case template == nil || !template.Status.Valid || cred == nil || !cred.Status.Ready:
			return sim.Unmodelled(unreadyInputs)
		case !ptr.Deref(deployment.Spec.PropagateCredentials, true):
			return sim.Unmodelled(keptCredentials)
		case !identityAllows(w, cred):
			return sim.Unmodelled(foreignIdentity)
		}
		return nil
	},
}

// identityAllows reports whether a Credential's identity allows all namespaces, or lists the Credential's namespace.
func identityAllows(w *sim.World, cred *credential) bool {
	identity := sim.Get[awsIdentity](w, "", cred.Spec.IdentityRef.Name)
	if identity == nil || cred.Spec.IdentityRef.Kind != AWSIdentity.Kind {
		return true
	}
	allowed := identity.Spec.AllowedNamespaces
	if allowed == nil {
		return false
	}
	open := len(allowed.List) == 0 && len(allowed.Selector.MatchLabels) == 0 && len(allowed.Selector.MatchExpressions) == 0
	return open || slices.Contains(allowed.List, cred.Namespace)
}

func refuseUnmodelled(w *sim.World) {
	for _, template := range sim.List[clusterTemplate](w) {
		if template.Generation > 1 {
			w.Refuse(template, laterChanges)
		}
	}
	for _, r := range sim.List[region](w) {
		if !slices.ContainsFunc(r.Spec.Providers, func(p provider) bool { return strings.HasSuffix(p.Name, "-aws") }) {
			w.Refuse(r, regionWithoutAWS)
		}
	}
}

func refuseOwnMachines(w *sim.World) {
	for _, pool := range sim.List[machineDeployment](w) {
		if pool.Generation > 1 && !deleting(pool) || pool.Name != pool.Spec.ClusterName+"-md" {
			w.Refuse(pool, ownMachines)
		}
	}
	for _, mach := range sim.List[machine](w) {
		if !deleting(mach) && !slices.Contains(mach.Finalizers, finalizer) {
			w.Refuse(mach, ownMachines)
		}
	}
}

package features

import (
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// This file has the objects and actions of admission checks. A history plays the check's controller, or the autoscaler.

const configName = "config"

func (g *generator) checkObjects() explore.Editables {
	check := global(kueue.AdmissionCheck, checkName)
	switch {
	case g.has(admissionChecks):
		return explore.Editables{editable(check.Spec("controllerName", "example.com/check"))}
	case g.has(provisioning):
		config := editable(global(requestConfigKind, configName).Spec("retryStrategy", fields{"backoffLimitCount": 1, "backoffBaseSeconds": 10}),
			explore.OneOf("spec provisioningClassName", "one.example.com", "two.example.com"),
			explore.AnyOf("spec parameters zone", "north", "south", nil), explore.AnyOf("spec parameters tier", "cheap", nil),
			explore.OneOf("spec managedResources", nil, []string{"cpu"}, []string{deviceResource}),
		)
		check.Spec("controllerName", kueue.Group+"/provisioning-request").
			Spec("parameters", fields{"apiGroup": kueue.Group, "kind": requestConfigKind.Kind, "name": lane.Name(configName)})
		// The configuration gets about half of the edits, because it has all the settings of this feature.
		return append(slices.Repeat(explore.Editables{config}, 10), editable(check))
	}
	return nil
}

// condition returns a true condition. Its time is arbitrary, because a step cannot read the clock.
func condition(name string) fields {
	return fields{"type": name, "status": "True", "reason": name, "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z"}
}

func setCondition(pattern object, name string) explore.Step {
	return explore.Patch(pattern.Status("conditions", []fields{condition(name)}))
}

func activateCheck() explore.Action {
	action := explore.Optional("activate-check", "the AdmissionCheck is active", setCondition(global(kueue.AdmissionCheck, checkName), "Active"))
	action.Uses = []string{kueue.AdmissionCheck.Kind}
	return action
}

func (g *generator) checkChoices() []explore.Choice {
	always := func(weight int, act func() explore.Action) explore.Choice {
		return explore.Choice{Weight: weight, Make: func() (explore.Action, bool) { return act(), true }}
	}
	switch {
	case g.has(admissionChecks):
		return []explore.Choice{
			always(3, activateCheck),
			always(25, func() explore.Action {
				return answerCheck("all waiting work", anyIn(kueue.Workload), "Pending", "Ready")
			}),
			g.onWork(8, func(w *plannedWork) (explore.Action, bool) {
				return answerCheck(w.name, workloadsOf(w.name), explore.Pick(g.random, "Pending", "Ready"), explore.Pick(g.random, "Retry", "Retry", "Rejected")), true
			}),
		}
	case g.has(provisioning):
		return []explore.Choice{always(10, func() explore.Action {
			name := explore.Pick(g.random, "Provisioned", "Provisioned", "Provisioned", "Failed", "BookingExpired", "CapacityRevoked")
			return explore.Optional("answer-request", "each ProvisioningRequest is "+name, setCondition(anyIn(requestKind), name))
		})}
	}
	return nil
}

func anyIn(kind kube.Kind) object { return explore.Any(kind).In(lane) }

// answerCheck returns the action that changes the state of the check for the Workloads that have reserved quota.
func answerCheck(whose string, workloads object, from, to string) explore.Action {
	step := explore.Patch(workloads.Status("admissionChecks", []fields{{"state": from}}).Status("conditions", []fields{{"type": "QuotaReserved", "status": "True"}}))
	step.JSONPatch = []scenario.Operation{{"op": "replace", "path": "/status/admissionChecks/0/state", "value": to}}
	return explore.Optional("answer-check", "the check of "+whose+" goes from "+from+" to "+to, step)
}

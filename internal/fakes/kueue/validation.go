package kueue

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// This file has the rules for flavors and ClusterQueues that struct tags cannot express. A reject step looks for
// a part of the message, so each message names the same field and gives the same reason as Kueue's.

// Limits on the size of a ClusterQueue.
const (
	maxFlavors        = 256
	maxResources      = 256
	maxQuotasPerGroup = 512
)

var (
	specPath     = field.NewPath("spec")
	taintEffects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
)

const unknownEffect = "supported taint effect values: 'NoSchedule', 'PreferNoSchedule', 'NoExecute'"

// problems collects the validation errors of an object.
type problems struct{ field.ErrorList }

func (p *problems) add(more ...*field.Error) { p.ErrorList = append(p.ErrorList, more...) }

// invalidIf records an invalid value if wrong is true.
func (p *problems) invalidIf(wrong bool, path *field.Path, value any, reason string) {
	if wrong {
		p.add(field.Invalid(path, value, reason))
	}
}

func validateFlavor(flavor, _ *resourceFlavor) error {
	var found problems
	found.add(metavalidation.ValidateLabels(flavor.Spec.NodeLabels, specPath.Child("nodeLabels"))...)
	for i, taint := range flavor.Spec.NodeTaints {
		path := specPath.Child("nodeTaints").Index(i)
		found.add(metavalidation.ValidateLabelName(taint.Key, path.Child("key"))...)
		for _, reason := range validation.IsValidLabelValue(taint.Value) {
			found.add(field.Invalid(path.Child("value"), taint.Value, reason))
		}
		found.invalidIf(!slices.Contains(taintEffects, taint.Effect), path.Child("effect"), taint.Effect, unknownEffect)
		if slices.ContainsFunc(flavor.Spec.NodeTaints[:i], func(earlier corev1.Taint) bool { return earlier.MatchTaint(&taint) }) {
			duplicate := field.Duplicate(path, taint)
			duplicate.Detail = "taints must be unique by key and effect pair"
			found.add(duplicate)
		}
	}
	for i, toleration := range flavor.Spec.Tolerations {
		found.checkToleration(toleration, specPath.Child("tolerations").Index(i))
	}
	return found.ToAggregate()
}

func (p *problems) checkToleration(t corev1.Toleration, path *field.Path) {
	exists := t.Operator == corev1.TolerationOpExists
	if t.Key != "" {
		p.add(metavalidation.ValidateLabelName(t.Key, path.Child("key"))...)
	}
	p.invalidIf(t.Key == "" && !exists, path.Child("operator"), t.Operator, "operator must be Exists when 'key' is empty")
	p.invalidIf(!exists && t.Operator != "" && t.Operator != corev1.TolerationOpEqual, path.Child("operator"), t.Operator,
		"supported toleration values: 'Equal'(default), 'Exists'")
	p.invalidIf(exists && t.Value != "", path.Child("value"), t.Value, "a value must be empty when 'operator' is 'Exists'")
	p.invalidIf(t.Effect != "" && !slices.Contains(taintEffects, t.Effect), path.Child("effect"), t.Effect, unknownEffect)
	p.invalidIf(t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute, path.Child("effect"), t.Effect,
		"effect must be 'NoExecute' when 'tolerationSeconds' is set")
}

func validateClusterQueue(queue, _ *clusterQueue) error {
	var found problems
	spec := queue.Spec
	found.add(metavalidation.ValidateLabelSelector(spec.NamespaceSelector, metavalidation.LabelSelectorValidationOptions{}, specPath.Child("namespaceSelector"))...)
	found.invalidIf(spec.Preemption.ReclaimWithinCohort == "Never" && spec.Preemption.BorrowWithinCohort.Policy == "LowerPriority",
		specPath.Child("preemption"), field.OmitValueType{}, "reclaimWithinCohort=Never and borrowWithinCohort.Policy!=Never")

	groupsPath := specPath.Child("resourceGroups")
	resources, flavors := map[corev1.ResourceName]bool{}, map[string]bool{}
	for g, group := range spec.ResourceGroups {
		for r, name := range group.CoveredResources {
			path := groupsPath.Index(g).Child("coveredResources").Index(r)
			found.add(metavalidation.ValidateLabelName(string(name), path)...)
			if resources[name] {
				found.add(field.Duplicate(path, name))
			}
			resources[name] = true
		}
		for f, flavor := range group.Flavors {
			path := groupsPath.Index(g).Child("flavors").Index(f)
			found.checkQuotas(flavor.Resources, group.CoveredResources, spec.CohortName != "", path.Child("resources"))
			if flavors[flavor.Name] {
				found.add(field.Duplicate(path.Child("name"), flavor.Name))
			}
			flavors[flavor.Name] = true
		}
		found.checkTotal("number of flavor-resource combinations in a resourceGroup", len(group.Flavors)*len(group.CoveredResources), maxQuotasPerGroup, groupsPath.Index(g))
	}
	found.checkTotal("total number of flavors across all resourceGroups", len(flavors), maxFlavors, groupsPath)
	found.checkTotal("total number of covered resources across all resourceGroups", len(resources), maxResources, groupsPath)
	return found.ToAggregate()
}

func (p *problems) checkTotal(what string, total, limit int, path *field.Path) {
	p.invalidIf(total > limit, path, total, fmt.Sprintf("%s must be ≤ %d", what, limit))
}

// checkQuotas checks one flavor's quotas, which must follow the order of the covered resources.
func (p *problems) checkQuotas(quotas []resourceQuota, covered []corev1.ResourceName, inCohort bool, path *field.Path) {
	if len(quotas) != len(covered) {
		p.add(field.Invalid(path, len(quotas), "flavors must have the same number of resources as the coveredResources"))
		return
	}
	for i, quota := range quotas {
		path := path.Index(i)
		p.invalidIf(quota.Name != covered[i], path.Child("name"), quota.Name, "must match the name in coveredResources")
		p.checkNotNegative(quota.NominalQuota, path.Child("nominalQuota"))
		if limit := quota.BorrowingLimit; limit != nil {
			p.checkNotNegative(*limit, path.Child("borrowingLimit"))
			p.invalidIf(!inCohort, path.Child("borrowingLimit"), limit.String(), "borrowingLimit must be nil when cohort is empty")
		}
		if limit := quota.LendingLimit; limit != nil {
			p.checkNotNegative(*limit, path.Child("lendingLimit"))
			p.invalidIf(!inCohort, path.Child("lendingLimit"), limit.String(), "must be nil when cohort is empty")
			p.invalidIf(limit.Cmp(quota.NominalQuota) > 0, path.Child("lendingLimit"), limit.String(), "must be less than or equal to the nominalQuota")
		}
	}
}

func (p *problems) checkNotNegative(amount resource.Quantity, path *field.Path) {
	p.invalidIf(amount.Sign() < 0, path, amount.String(), apivalidation.IsNegativeErrorMsg)
}

package checker

import (
	"slices"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/check/diff"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
)

var (
	// quantityFields are the fields that hold a quantity.
	quantityFields = []string{"nominalQuota", "borrowingLimit", "lendingLimit", "weight"}
	// unorderedLists are the lists of Kueue's kinds and of its Configuration whose order has no effect. The order of flavors matters.
	unorderedLists = []string{
		"resourceGroups", "coveredResources", "resources", "matchExpressions", "values", "tolerations", "nodeTaints",
		"admissionChecks", "onFlavors", "managedResources", "frameworks", "excludeResourcePrefixes", "deviceClassNames",
	}
	// specDefaults has the default values of each kind's spec fields.
	specDefaults = map[string]map[string]string{
		"ClusterQueue": {
			"queueingStrategy": "BestEffortFIFO", "stopPolicy": "None", "fairSharing.weight": "1",
			"flavorFungibility.whenCanBorrow": "MayStopSearch", "flavorFungibility.whenCanPreempt": "TryNextFlavor",
			"preemption.reclaimWithinCohort": "Never", "preemption.withinClusterQueue": "Never", "preemption.borrowWithinCohort.policy": "Never",
		},
		"LocalQueue": {"stopPolicy": "None", "fairSharing.weight": "1"},
		"Cohort":     {"fairSharing.weight": "1"},
	}
)

// normalize brings a document into the form that is compared: one API version, with defaults filled in.
func normalize(v *diff.Value, d *check.Document) {
	switch d.Kind.Group {
	case kueue.Group:
		normalizeKueueObject(v, d)
	case kueueconfig.Group:
		normalizeKueueConfig(v)
	}
	v.NormalizeQuantitiesIn("outputs")
	v.RemoveEmpty("nodeLabels", "featureGates")
	v.Walk(nil, func(keys []string, each *diff.Value) {
		if len(keys) == 0 {
			return
		}
		key := keys[len(keys)-1]
		each.Unordered = strings.HasSuffix(d.Kind.Group, kueue.Group) && slices.Contains(unorderedLists, key)
		each.Key = each.Get("coveredResources").Canonical()
		if slices.Contains(quantityFields, key) {
			diff.NormalizeQuantity(each)
		}
	})
}

// normalizeKueueObject converts v1beta1 to v1beta2, as Kueue does, and fills in the defaults.
func normalizeKueueObject(v *diff.Value, d *check.Document) {
	if d.Kind.Version == "v1beta1" || d.Kind.Version == "v1beta2" {
		v.Remove("apiVersion")
	}
	if spec := v.Get("spec"); d.Kind.Version == "v1beta1" && d.Kind.Kind == "ClusterQueue" {
		if cohort := spec.Get("cohort"); cohort != nil {
			spec.Remove("cohort")
			spec.Set("cohortName", cohort)
		}
		if checks := spec.Get("admissionChecks"); checks != nil && spec.Get("admissionChecksStrategy") == nil {
			for i, name := range checks.Items {
				checks.Items[i] = &diff.Value{At: name.At, Fields: map[string]*diff.Value{"name": name}}
			}
			spec.Remove("admissionChecks")
			spec.Set("admissionChecksStrategy", &diff.Value{At: checks.At, Fields: map[string]*diff.Value{"admissionChecks": checks}})
		}
		for key, former := range map[string]string{"whenCanBorrow": "Borrow", "whenCanPreempt": "Preempt"} {
			if policy := spec.Get("flavorFungibility", key); policy.String() == former {
				policy.Meaning = diff.Text("MayStopSearch", policy.At).Meaning
			}
		}
	}
	for field, text := range specDefaults[d.Kind.Kind] {
		diff.SetDefault(v, strings.Split("spec."+field, "."), diff.Text(text, d.Pos))
	}
}

// normalizeKueueConfig converts v1beta1 to v1beta2. In v1beta1 a feature has the field enable, and in v1beta2 it is on if its section is present.
func normalizeKueueConfig(v *diff.Value) {
	isOld := v.Get("apiVersion").String() == kueueconfig.Group+"/v1beta1"
	v.Remove("apiVersion", "kind")
	if isOld {
		for _, key := range []string{"fairSharing", "waitForPodsReady"} {
			if v.Get(key, "enable").Canonical() != "true" {
				v.Remove(key)
			}
			v.Get(key).Remove("enable")
		}
		if sharing := v.Get("fairSharing"); sharing != nil {
			strategies := []*diff.Value{diff.Text("LessThanOrEqualToFinalShare", sharing.At), diff.Text("LessThanInitialShare", sharing.At)}
			diff.SetDefault(sharing, []string{"preemptionStrategies"}, &diff.Value{Items: strategies})
		}
		if wait := v.Get("waitForPodsReady"); wait != nil {
			diff.SetDefault(wait, []string{"timeout"}, diff.Text("5m", wait.At))
			diff.SetDefault(wait, []string{"blockAdmission"}, &diff.Value{Text: "true", Meaning: "true"})
		}
	}
	v.Walk(nil, func(keys []string, each *diff.Value) {
		if duration, err := time.ParseDuration(each.Text); err == nil && !slices.Contains(keys, "resources") && !slices.Contains(keys, "managedJobsNamespaceSelector") {
			each.Meaning = duration.String()
		}
	})
}

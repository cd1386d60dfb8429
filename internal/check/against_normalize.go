package check

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
)

var (
	// quantityFields are the fields that hold a quantity. quantityMaps are the fields that map resource names to quantities.
	quantityFields = []string{"nominalQuota", "borrowingLimit", "lendingLimit", "weight"}
	quantityMaps   = []string{"requests", "limits", "hard", "min", "max", "default", "defaultRequest", "maxLimitRequestRatio", "overhead", "outputs"}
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

// normalized returns a document in the form that is compared: one API version, defaults filled in, and credentials hidden. It returns nil for nil.
func normalized(d *document) *value {
	if d == nil {
		return nil
	}
	v := valueOf(d.Node, d.Pos)
	dropServerFields(v, d)
	switch d.kind.Group {
	case kueue.Group:
		normalizeKueueObject(v, d)
	case kueueconfig.Group:
		normalizeKueueConfig(v)
	}
	v.walk(nil, func(keys []string, each *value) {
		keys = slices.Concat([]string{"", ""}, keys)
		parent, key := keys[len(keys)-2], keys[len(keys)-1]
		each.unordered = strings.HasSuffix(d.kind.Group, kueue.Group) && slices.Contains(unorderedLists, key)
		if slices.Contains(quantityFields, key) || slices.Contains(quantityMaps, parent) {
			normalizeQuantity(each)
		}
		for _, name := range []string{"metadata", "spec", "labels", "annotations", "matchLabels", "nodeLabels", "featureGates"} {
			if field := each.get(name); field.isMap() && len(field.fields) == 0 {
				each.remove(name)
			}
		}
		hideCredentials(each)
	})
	return v
}

// dropServerFields removes the fields that the API server writes. It also removes the name and namespace, by which objects are matched.
func dropServerFields(v *value, d *document) {
	v.remove("status")
	metadata := v.get("metadata")
	if isInCluster(d.Pos) || metadata.get("uid") != nil {
		metadata.remove("finalizers", "ownerReferences")
	}
	metadata.remove("name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")
	metadata.get("annotations").remove(corev1.LastAppliedConfigAnnotation)
	if d.kind.Kind == "Namespace" {
		metadata.get("labels").remove(corev1.LabelMetadataName)
		v.remove("spec")
	}
}

// normalizeKueueObject converts v1beta1 to v1beta2, as Kueue does, and fills in the defaults.
func normalizeKueueObject(v *value, d *document) {
	if d.kind.Version == "v1beta1" || d.kind.Version == "v1beta2" {
		v.remove("apiVersion")
	}
	if spec := v.get("spec"); d.kind.Version == "v1beta1" && d.kind.Kind == "ClusterQueue" {
		if cohort := spec.get("cohort"); cohort != nil {
			spec.remove("cohort")
			spec.set("cohortName", cohort)
		}
		if checks := spec.get("admissionChecks"); checks != nil && spec.get("admissionChecksStrategy") == nil {
			for i, name := range checks.items {
				checks.items[i] = &value{at: name.at, fields: map[string]*value{"name": name}}
			}
			spec.remove("admissionChecks")
			spec.set("admissionChecksStrategy", &value{at: checks.at, fields: map[string]*value{"admissionChecks": checks}})
		}
		for key, former := range map[string]string{"whenCanBorrow": "Borrow", "whenCanPreempt": "Preempt"} {
			if policy := spec.get("flavorFungibility", key); policy.String() == former {
				policy.meaning = textValue("MayStopSearch", policy.at).meaning
			}
		}
	}
	for field, text := range specDefaults[d.kind.Kind] {
		setDefault(v, strings.Split("spec."+field, "."), textValue(text, d.Pos))
	}
}

// normalizeKueueConfig converts v1beta1 to v1beta2. In v1beta1 a feature has the field enable, and in v1beta2 it is on if its section is present.
func normalizeKueueConfig(v *value) {
	isOld := v.get("apiVersion").String() == kueueconfig.Group+"/v1beta1"
	v.remove("apiVersion", "kind")
	if isOld {
		for _, key := range []string{"fairSharing", "waitForPodsReady"} {
			if v.get(key, "enable").canonical() != "true" {
				v.remove(key)
			}
			v.get(key).remove("enable")
		}
		if sharing := v.get("fairSharing"); sharing != nil {
			strategies := []*value{textValue("LessThanOrEqualToFinalShare", sharing.at), textValue("LessThanInitialShare", sharing.at)}
			setDefault(sharing, []string{"preemptionStrategies"}, &value{items: strategies})
		}
		if wait := v.get("waitForPodsReady"); wait != nil {
			setDefault(wait, []string{"timeout"}, textValue("5m", wait.at))
			setDefault(wait, []string{"blockAdmission"}, &value{text: "true", meaning: "true"})
		}
	}
	v.walk(nil, func(keys []string, each *value) {
		if duration, err := time.ParseDuration(each.text); err == nil && !slices.Contains(keys, "resources") && !slices.Contains(keys, "managedJobsNamespaceSelector") {
			each.meaning = duration.String()
		}
	})
}

// setDefault sets a field that is missing. The field gets the position of its nearest parent.
func setDefault(v *value, keys []string, fallback *value) {
	for i, key := range keys {
		if !v.isMap() {
			return
		}
		if v.get(key) == nil {
			field := &value{fields: map[string]*value{}}
			if i == len(keys)-1 {
				field = fallback
			}
			field.at = v.at
			v.set(key, field)
		}
		v = v.get(key)
	}
}

func normalizeQuantity(v *value) {
	// Skip a value with a huge exponent, because it would take very long to expand.
	const longestExponent = len("e+18")
	if i := strings.IndexAny(v.text, "eE"); i >= 0 && len(v.text)-i > longestExponent {
		return
	}
	if quantity, err := resource.ParseQuantity(v.text); err == nil {
		amount, exponent := quantity.AsCanonicalBytes(nil)
		v.meaning = string(amount) + "e" + strconv.Itoa(int(exponent))
	}
}

// hideCredentials hides all values of a Secret. In any other map, it hides the values whose keys look like credentials.
func hideCredentials(v *value) {
	var hidden []*value
	for _, key := range slices.Sorted(maps.Keys(v.fields)) {
		isSecret := strings.HasSuffix(v.get("kind").String(), "Secret") && !slices.Contains([]string{"apiVersion", "kind", "type"}, key)
		// For an environment variable, check the "name" field, because the key is always "value".
		isCredential := redact.IsCredentialName(key) || key == "value" && redact.IsCredentialName(v.get("name").String())
		if field := v.get(key); isSecret || isCredential && field.text != "" && !redact.IsOrdinary(field.text) {
			hidden = append(hidden, field)
		}
	}
	for _, field := range hidden {
		field.walk(nil, func(_ []string, each *value) { each.text = hiddenText })
	}
}

// hiddenText is shown for a credential.
const hiddenText = "(hidden)"

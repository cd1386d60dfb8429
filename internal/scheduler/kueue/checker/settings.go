package checker

import (
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// applyKueueConfig copies Kueue's Configuration from the documents into the profile. The profile's own settings take precedence.
func (c *configuration) applyKueueConfig(settings *profile.Profile) {
	nodes := c.Nodes()
	c.Documents = slices.DeleteFunc(c.Documents, func(d *check.Document) bool { return !kueueconfig.IsObject(d.Node) })
	kueueProfile := settings.Components["kueue"]
	found, err := kueueconfig.Find(nodes)
	if found != nil {
		c.kueueConfig = &check.Document{Node: found.Document(), Kind: kube.KindOf(kueueconfig.Group+"/v1beta2", "Configuration")}
		kueueProfile, err = found.Install(kueueProfile)
	}
	if err != nil {
		mistake := &yamlfile.Error{Err: err}
		errors.As(err, &mistake)
		c.Fatalf(mistake.Pos, "Kueue does not start with this Configuration: %v", mistake.Err)
		return
	}
	setKueue(settings, kueueProfile)
	if found != nil {
		c.describeKueueConfig(found, kueueProfile)
	}
}

func (c *configuration) describeKueueConfig(found *kueueconfig.Config, kueueProfile profile.Component) {
	if found.File != nil {
		c.Notef("Kueue runs with the Configuration from %s.", found.File.Pos)
	}
	if found.Gates != nil {
		c.Notef("Kueue runs with the feature gates from %s.", found.Gates.Pos)
	}
	if found.AssumesNamespace(kueueProfile.Namespace) {
		c.Notef("Your Kueue was assumed to run in one of the namespaces that its managedJobsNamespaceSelector leaves out.")
	}
	if !managesJobs(kueueProfile) {
		c.Warnf(check.FindingID("jobs-not-managed"), c.kueueConfig.At("integrations.frameworks"),
			"%s is not among Kueue's frameworks, so a plain Job runs without any quota; the probes are Jobs, and it was switched on for them", kueueconfig.JobFramework)
	}
}

// setKueue sets the profile's kueue component. It clones the map of components first, because other copies of the profile share that map.
func setKueue(settings *profile.Profile, kueueProfile profile.Component) {
	settings.Components = maps.Clone(settings.Components)
	settings.Components["kueue"] = kueueProfile
}

// managesJobs reports whether Kueue's integration for Jobs is on. It is also true if the list of frameworks is missing or malformed.
func managesJobs(kueueProfile profile.Component) bool {
	settings := &kube.Object{Object: kueueProfile.Settings}
	listed := kube.Field[[]any](settings, "config", "integrations", "frameworks")
	return len(listed) == 0 || slices.Contains(slices.Concat(listed, kube.Field[[]any](settings, "frameworks")), any(kueueconfig.JobFramework))
}

// adjustKueue returns the profile with Kueue's settings adjusted for many Jobs. It leaves invalid values alone, so that Kueue still refuses them.
// podsGetReady is false for the probes of a check, some of which never get ready pods.
func adjustKueue(settings profile.Profile, podsGetReady bool) profile.Profile {
	kueueProfile := settings.Components["kueue"]
	current := &kube.Object{Object: kueueProfile.Settings}
	config := kube.Field[map[string]any](current, "config")
	replace := func(isValid func(any) bool, value any, keys ...string) {
		// An error means that a parent is not a map.
		if old, _, err := unstructured.NestedFieldNoCopy(config, keys...); err == nil && isValid(old) {
			for _, key := range slices.Backward(keys) {
				value = map[string]any{key: value}
			}
			config = profile.Merge(config, value.(map[string]any))
		}
	}
	if !podsGetReady {
		// Keep waitForPodsReady from evicting work, or from blocking other work.
		const never = "100000h"
		replace(func(old any) bool { return old == nil }, map[string]any{"timeout": never}, "waitForPodsReady")
		replace(isPositiveDuration, never, "waitForPodsReady", "timeout")
		replace(isPositiveDuration, never, "waitForPodsReady", "recoveryTimeout")
		replace(func(old any) bool { return old == true }, false, "waitForPodsReady", "blockAdmission")
	}
	// Raise Kueue's rate limits and concurrency, because there may be thousands of Jobs at once.
	replace(func(old any) bool { _, isFraction := old.(float64); return isFraction || isIntegerOrUnset(old) }, int64(2000), "clientConnection", "qps")
	replace(isIntegerOrUnset, int64(4000), "clientConnection", "burst")
	for _, kind := range []string{"Job.batch", "Workload." + kueue.Group, "LocalQueue." + kueue.Group, "ClusterQueue." + kueue.Group} {
		replace(isIntegerOrUnset, int64(10), "controller", "groupKindConcurrency", kind)
	}

	adapted := profile.Merge(kueueProfile.Settings, nil)
	adapted["config"] = config
	if !managesJobs(kueueProfile) {
		adapted["frameworks"] = slices.Concat(kube.Field[[]any](current, "frameworks"), []any{kueueconfig.JobFramework})
	}
	kueueProfile.Settings = adapted
	setKueue(&settings, kueueProfile)
	return settings
}

func isPositiveDuration(value any) bool {
	text, _ := value.(string)
	duration, err := time.ParseDuration(text)
	return err == nil && duration > 0
}

func isIntegerOrUnset(value any) bool {
	_, isInteger := value.(int64)
	return isInteger || value == nil
}

package check

import (
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// kueueConfigKey is where Kueue's ConfigMap holds its Configuration.
const kueueConfigKey = kueueconfig.FileName

// takeKueueSettings makes a profile install Kueue with the Configuration among the documents. The profile's own settings win.
func (c *configuration) takeKueueSettings(settings *profile.Profile) {
	var nodes []*yamlfile.Node
	for _, d := range c.documents {
		nodes = append(nodes, d.Node)
	}
	c.documents = slices.DeleteFunc(c.documents, func(d *document) bool { return !kueueconfig.IsObject(d.Node) })
	kueue := settings.Components["kueue"]
	found, err := kueueconfig.Find(nodes)
	if found != nil {
		c.kueueConfig = &document{Node: found.Document(), kind: kube.KindOf(kueueconfig.Group+"/v1beta2", "Configuration")}
		kueue, err = found.Install(kueue)
	}
	if err != nil {
		mistake := &yamlfile.Error{Err: err}
		errors.As(err, &mistake)
		c.refusef(mistake.Pos, "Kueue does not start with this Configuration: %v", mistake.Err)
		return
	}
	setKueue(settings, kueue)
	if found != nil {
		c.describeKueueConfig(found, kueue)
	}
}

func (c *configuration) describeKueueConfig(found *kueueconfig.Config, kueue profile.Component) {
	if found.File != nil {
		c.notef("Kueue runs with the Configuration from %s.", found.File.Pos)
	}
	if found.Gates != nil {
		c.notef("Kueue runs with the feature gates from %s.", found.Gates.Pos)
	}
	if found.AssumesNamespace(kueue.Namespace) {
		c.notef("Your Kueue was taken to run in one of the namespaces that its managedJobsNamespaceSelector leaves out.")
	}
	if !managesJobs(kueue) {
		c.warnf(findingID("jobs-not-managed"), c.kueueConfig.at("integrations.frameworks"),
			"%s is not among Kueue's frameworks, so a plain Job runs without any quota; the probes are Jobs, and it was switched on for them", kueueconfig.JobFramework)
	}
}

// setKueue replaces the map of components, which other copies of the profile share.
func setKueue(settings *profile.Profile, kueue profile.Component) {
	settings.Components = maps.Clone(settings.Components)
	settings.Components["kueue"] = kueue
}

// managesJobs is true also where the settings list no frameworks, or list them in a way that Kueue refuses.
func managesJobs(kueue profile.Component) bool {
	settings := &kube.Object{Object: kueue.Settings}
	listed := kube.Field[[]any](settings, "config", "integrations", "frameworks")
	return len(listed) == 0 || slices.Contains(slices.Concat(listed, kube.Field[[]any](settings, "frameworks")), any(kueueconfig.JobFramework))
}

// forProbes returns the profile with what the probes need of Kueue's settings. It keeps every value that Kueue would refuse.
func (*configuration) forProbes(settings profile.Profile) profile.Profile {
	kueue := settings.Components["kueue"]
	current := &kube.Object{Object: kueue.Settings}
	config := kube.Field[map[string]any](current, "config")
	replace := func(isValid func(any) bool, value any, keys ...string) {
		// The error is for a parent that is no map.
		if old, _, err := unstructured.NestedFieldNoCopy(config, keys...); err == nil && isValid(old) {
			for _, key := range slices.Backward(keys) {
				value = map[string]any{key: value}
			}
			config = profile.Merge(config, value.(map[string]any))
		}
	}
	// Some probes never get pods, and the pods of others cannot be placed. Neither may hold up the rest, or be evicted.
	const never = "1000h"
	replace(func(old any) bool { return old == nil }, map[string]any{"timeout": never}, "waitForPodsReady")
	replace(isPositiveDuration, never, "waitForPodsReady", "timeout")
	replace(isPositiveDuration, never, "waitForPodsReady", "recoveryTimeout")
	replace(func(old any) bool { return old == true }, false, "waitForPodsReady", "blockAdmission")
	// There may be thousands of probes.
	replace(func(old any) bool { _, isFraction := old.(float64); return isFraction || isWholeOrUnset(old) }, int64(2000), "clientConnection", "qps")
	replace(isWholeOrUnset, int64(4000), "clientConnection", "burst")
	for _, kind := range []string{"Job.batch", "Workload." + kueueGroup, "LocalQueue." + kueueGroup, "ClusterQueue." + kueueGroup} {
		replace(isWholeOrUnset, int64(10), "controller", "groupKindConcurrency", kind)
	}

	adapted := profile.Merge(kueue.Settings, nil)
	adapted["config"] = config
	if !managesJobs(kueue) {
		adapted["frameworks"] = slices.Concat(kube.Field[[]any](current, "frameworks"), []any{kueueconfig.JobFramework})
	}
	kueue.Settings = adapted
	setKueue(&settings, kueue)
	return settings
}

func isPositiveDuration(value any) bool {
	text, _ := value.(string)
	duration, err := time.ParseDuration(text)
	return err == nil && duration > 0
}

func isWholeOrUnset(value any) bool {
	_, isWhole := value.(int64)
	return isWhole || value == nil
}

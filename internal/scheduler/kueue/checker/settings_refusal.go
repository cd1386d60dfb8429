package checker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// refusalMessages matches the messages that Kueue logs when it exits because of its Configuration.
var refusalMessages = regexp.MustCompile(`(?i)the configuration$|from configuration$|feature gates|flag gates`)

var (
	// obsoleteGate matches Kueue's errors for a feature gate that is unknown or locked in its release.
	obsoleteGate = regexp.MustCompile(`unrecognized feature gate: (\w+)|cannot set feature gate (\w+) to \w+, feature is locked`)
	// fieldInReason matches the field name in Kueue's decoding and validation errors.
	fieldInReason = regexp.MustCompile(`unknown field "([^"]+)"|Go struct field \w*\.(\S+) of type|^\[?([a-z][^\s:]*): [A-Z]`)
	// valueInReason matches Kueue's errors that name a value but no field.
	valueInReason = regexp.MustCompile(`(?:duration|no kind|for version) "([^"]*)"`)
)

// refusalIn returns the error that Kueue logged, if err says that Kueue exited because of its Configuration. Otherwise it returns "".
func refusalIn(err error) string {
	exit, hasExited := errors.AsType[*hook.ExitError](err)
	if !hasExited || exit.Name != "kueue" {
		return ""
	}
	for _, line := range slices.Backward(strings.Split(exit.Error(), "\n")) {
		var entry struct{ Msg, Error string }
		if json.Unmarshal([]byte(line), &entry) == nil && entry.Error != "" && refusalMessages.MatchString(entry.Msg) {
			return entry.Error
		}
	}
	return ""
}

func obsoleteGateIn(reason string) string {
	if match := obsoleteGate.FindStringSubmatch(reason); match != nil {
		return cmp.Or(match[1], match[2])
	}
	return ""
}

// startCluster starts a cluster with other components besides Kueue. If Kueue refuses a feature gate that was read from the user's cluster, it drops the gate and tries again.
func (r *measurement) startCluster(ctx context.Context, start check.Starter, podsGetReady bool, others ...string) (*cluster.LocalCluster, error) {
	for {
		opened, err := start(ctx, adjustKueue(r.profile, podsGetReady), others...)
		gate := obsoleteGateIn(refusalIn(err))
		if gate == "" || r.kueueConfig == nil {
			return opened, err
		}
		kueueProfile := r.profile.Components["kueue"]
		at, isOwn := r.kueueConfig.Find("featureGates." + gate)
		_, isSet, _ := unstructured.NestedFieldNoCopy(kueueProfile.Settings, "config", "featureGates", gate)
		if !isOwn || !isSet || !check.IsInCluster(at) {
			return opened, err
		}
		unstructured.RemoveNestedField(kueueProfile.Settings, "config", "featureGates", gate)
		r.Warnf(check.FindingID("feature-gate-dropped", gate), at,
			"the feature gate %s was left out, because Kueue %s does not take it; to measure with the cluster's release, give --real=kueue@VERSION", gate, kueueProfile.Version)
	}
}

// explainStart records a problem and returns nil if Kueue refused its Configuration. It returns any other error.
func (r *measurement) explainStart(err error) error {
	reason := refusalIn(err)
	at, found := r.findRefused(reason)
	if reason == "" || !found {
		return err
	}
	advice := ""
	if obsoleteGateIn(reason) != "" || strings.Contains(reason, "unknown field") {
		advice = "; if it is for another release, give --real=kueue@VERSION"
	}
	r.Fatalf(at, "Kueue %s does not start with this Configuration: %s%s", r.profile.Components["kueue"].Version, reason, advice)
	return nil
}

// findRefused returns the position of the field or value that Kueue's error names, or else the position of the Configuration. It returns false if the user gave
// no Configuration.
func (r *measurement) findRefused(reason string) (at yamlfile.Pos, found bool) {
	// The profile's settings take precedence, so search them first.
	var sources []*yamlfile.Node
	for _, settings := range slices.Backward(r.profile.Components["kueue"].SettingNodes) {
		sources = append(sources, settings.Get("config"), settings)
	}
	if r.kueueConfig != nil {
		sources = append(sources, r.kueueConfig.Node)
	}
	sources = slices.DeleteFunc(sources, (*yamlfile.Node).IsNull)
	if len(sources) == 0 {
		return at, false
	}
	field := ""
	if gate := obsoleteGateIn(reason); gate != "" {
		field = "featureGates." + gate
	} else if match := fieldInReason.FindStringSubmatch(reason); match != nil {
		// Trim the name of an inlined struct, which the decoder includes in the path.
		field = strings.TrimPrefix(cmp.Or(match[1:]...), "ControllerManager.")
	}
	for _, source := range sources {
		if at, found = source.Find(field); found && field != "" {
			return at, true
		}
		for _, match := range slices.Backward(valueInReason.FindAllStringSubmatch(reason, -1)) {
			for node := range source.All() {
				if node.Text() == match[1] && node.Text() != "" {
					return node.Pos, true
				}
			}
		}
	}
	return at, true
}

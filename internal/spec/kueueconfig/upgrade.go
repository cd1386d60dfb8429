package kueueconfig

import (
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// newKeys are the Configuration keys that exist in v1beta2 but not in v1beta1.
var newKeys = []string{"visibilityServer", "quotaCheckStrategy", "clusterProfile", "incrementalDispatcherConfig", "sources", "sourceKind", "trackedValues"}

// These are the sections of v1beta1 that an upgrade changes or drops.
type (
	oldFairSharing struct {
		Enable               bool     `json:"enable"`
		PreemptionStrategies []string `json:"preemptionStrategies"`
	}
	oldWaitForPodsReady struct {
		Enable            bool             `json:"enable"`
		Timeout           *metav1.Duration `json:"timeout"`
		RecoveryTimeout   *metav1.Duration `json:"recoveryTimeout"`
		BlockAdmission    *bool            `json:"blockAdmission"`
		RequeuingStrategy struct {
			Timestamp          string `json:"timestamp"`
			BackoffLimitCount  int32  `json:"backoffLimitCount"`
			BackoffBaseSeconds int32  `json:"backoffBaseSeconds"`
			BackoffMaxSeconds  int32  `json:"backoffMaxSeconds"`
		} `json:"requeuingStrategy"`
	}
	oldPodOptions struct {
		NamespaceSelector metav1.LabelSelector `json:"namespaceSelector"`
		PodSelector       metav1.LabelSelector `json:"podSelector"`
	}
	oldQueueVisibility struct {
		UpdateIntervalSeconds int32 `json:"updateIntervalSeconds"`
		ClusterQueues         struct {
			MaxCount int32 `json:"maxCount"`
		} `json:"clusterQueues"`
	}
)

// upgraded converts a v1beta1 Configuration to v1beta2 as Kueue does, because profiles and steps merge v1beta2 settings into it.
// It returns an invalid v1beta1 Configuration unchanged, so that Kueue rejects it.
func upgraded(file *yamlfile.Node) *yamlfile.Node {
	var sharing oldFairSharing
	var waiting oldWaitForPodsReady
	if file.Get("apiVersion").Text() != Group+"/v1beta1" || file.Any(hasNewKey) ||
		file.Get("fairSharing").Decode(&sharing) != nil || file.Get("waitForPodsReady").Decode(&waiting) != nil ||
		file.Get("integrations", "podOptions").Decode(&oldPodOptions{}) != nil || file.Get("queueVisibility").Decode(&oldQueueVisibility{}) != nil {
		return file
	}
	file = file.Clone()
	file.Set("apiVersion", yamlfile.NewText(file.Pos, Group+"/v1beta2"))
	file.Remove("queueVisibility")
	file.Get("integrations").Remove("podOptions")

	section := file.Get("fairSharing")
	section.Remove("enable")
	if !sharing.Enable {
		file.Remove("fairSharing")
	} else if len(sharing.PreemptionStrategies) == 0 {
		strategies := yamlfile.NewList(section.Pos)
		strategies.Items = []*yamlfile.Node{yamlfile.NewText(section.Pos, "LessThanOrEqualToFinalShare"), yamlfile.NewText(section.Pos, "LessThanInitialShare")}
		section.Set("preemptionStrategies", strategies)
	}

	if !waiting.Enable {
		file.Remove("waitForPodsReady")
		return file
	}
	section = file.Get("waitForPodsReady")
	section.Remove("enable")
	if waiting.Timeout == nil {
		section.Set("timeout", yamlfile.NewText(section.Pos, "5m"))
	}
	section.Set("blockAdmission", yamlfile.NewPlain(section.Pos, strconv.FormatBool(ptr.Deref(waiting.BlockAdmission, true))))
	return file
}

func hasNewKey(node *yamlfile.Node) bool {
	return slices.ContainsFunc(node.Fields, func(field yamlfile.Field) bool { return slices.Contains(newKeys, field.Key) })
}

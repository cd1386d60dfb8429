// Package profile holds the settings that belong to an environment and not to a scenario.
package profile

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/invopop/jsonschema"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Profile is the format of the file that --config names.
type Profile struct {
	Images           map[string]string      `json:"images,omitempty" jsonschema_description:"Images that scenarios read as images.NAME."`
	Environments     map[string]Environment `json:"environments,omitempty" jsonschema_description:"The environment that replaces each image under --run-pods. A key without a tag matches all tags."`
	Params           map[string]any         `json:"params,omitempty" jsonschema_description:"Values that scenarios read as params.NAME."`
	Timeouts         Timeouts               `json:"timeouts,omitzero"`
	NodeSelector     map[string]string      `json:"nodeSelector,omitempty" jsonschema_description:"Use only nodes with these labels."`
	Tolerations      []corev1.Toleration    `json:"tolerations,omitempty" jsonschema_description:"Taints that the scenarios' pods tolerate."`
	Namespaces       Namespaces             `json:"namespaces,omitzero" jsonschema_description:"Labels and annotations for each namespace that a scenario creates."`
	RunAsUser        *int64                 `json:"runAsUser,omitempty" jsonschema_description:"The user in cluster.securityContext. If left out it is 1000, or on OpenShift the one that the cluster assigns."`
	RunsContainers   bool                   `json:"runsContainers,omitempty" jsonschema_description:"Set this to false if the cluster's nodes start no containers, as with KWOK."`
	Require          []string               `json:"require,omitempty" jsonschema_description:"Components that must be present. If one is missing, its scenarios are errors instead of being skipped."`
	Components       map[string]Component   `json:"components,omitempty"`
	KnownFailures    []KnownFailure         `json:"knownFailures,omitempty"`
	KnownFindings    map[string]string      `json:"knownFindings,omitempty" jsonschema_description:"Findings of the explorer, as COMPONENT/NAME, that are counted but do not fail the run. Each value is the reason."`
	AcceptedFindings map[string]string      `json:"acceptedFindings,omitempty" jsonschema_description:"Findings of seatrial check, by their id, that neither fail it nor warn. Each value is the reason."`
	// AcceptedAt has the position of each accepted finding.
	AcceptedAt     map[string]yamlfile.Pos `json:"-"`
	LeaseNamespace string                  `json:"leaseNamespace,omitempty" jsonschema_description:"The namespace of the Leases with which runs on one cluster coordinate."`
	Simulation     Simulation              `json:"simulation,omitzero"`
	Kind           Kind                    `json:"kind,omitzero"`
}

// ImageVars returns the images as the value of the variable images in expressions.
func (p Profile) ImageVars() map[string]any {
	images := map[string]any{}
	for name, image := range p.Images {
		images[name] = image
	}
	return images
}

// Timeouts are the default timeouts of waits.
type Timeouts struct {
	Step     Duration `json:"step,omitempty" jsonschema_description:"The timeout of expect, delete and logs."`
	Hold     Duration `json:"hold,omitempty" jsonschema_description:"The length of a hold step that has no for field."`
	Start    Duration `json:"start,omitempty" jsonschema_description:"The timeout for starting or stopping a component."`
	Install  Duration `json:"install,omitempty" jsonschema_description:"The timeout for creating a cluster, and for installing one component."`
	Teardown Duration `json:"teardown,omitempty" jsonschema_description:"The timeout for removing one scenario's objects."`
	Busy     Duration `json:"busy,omitempty" jsonschema_description:"How long, in wall time, a cluster on the virtual clock may stay busy while all scenarios wait for it."`
}

// Component selects a component's release, and says where it is installed.
type Component struct {
	Release
	Namespace  string             `json:"namespace,omitempty"`
	Deployment string             `json:"deployment,omitempty"`
	Install    Source             `json:"install,omitzero"`
	Releases   map[string]Release `json:"releases,omitempty" jsonschema_description:"Other versions, which a step names in with.release."`
	Settings   map[string]any     `json:"settings,omitempty" jsonschema_description:"The component's settings for the whole run. Its component.yaml lists them."`
	OptIn      bool               `json:"optIn,omitempty" jsonschema_description:"Agree to scenarios that cost money on a real cluster."`
	// SettingNodes has the settings node of each profile file, in order, so that an error can name the line.
	SettingNodes []*yamlfile.Node `json:"-"`
}

// Release is one version of a component.
type Release struct {
	Version string       `json:"version,omitempty"`
	Image   string       `json:"image,omitempty" jsonschema_description:"Without a tag, the version is the tag."`
	Binary  string       `json:"binary,omitempty" jsonschema_description:"The program that --real runs."`
	Source  string       `json:"source,omitempty" jsonschema_description:"A folder of Go source that --real builds, and that replaces the module."`
	Replace Replacements `json:"replace,omitempty" jsonschema_description:"Versions of other modules to build this version with, by the module's path."`
}

// Source is where a component's manifests come from. Paths are relative to the file that gives them.
type Source struct {
	Module        string         `json:"module,omitempty" jsonschema_description:"A Go module, at the component's version. The other paths are relative to it."`
	Kustomize     string         `json:"kustomize,omitempty" jsonschema_description:"A folder with a kustomization."`
	Kustomization map[string]any `json:"kustomization,omitempty" jsonschema_description:"An inline kustomization. Its resources are folders."`
	Manifests     []string       `json:"manifests,omitempty" jsonschema_description:"Files, folders or URLs."`
	Chart         string         `json:"chart,omitempty" jsonschema_description:"A Helm chart: a folder, an archive, a URL or an oci:// reference."`
	Values        map[string]any `json:"values,omitempty" jsonschema_description:"The chart's values."`
}

// IsEmpty reports whether the source names no manifests.
func (s Source) IsEmpty() bool {
	return s.Kustomize == "" && s.Kustomization == nil && s.Chart == "" && len(s.Manifests) == 0
}

// Locations returns the paths and URLs that the source names.
func (s Source) Locations() []string {
	locations := append([]string{s.Kustomize, s.Chart}, s.Manifests...)
	resources, _ := s.Kustomization["resources"].([]any)
	for _, resource := range resources {
		locations = append(locations, fmt.Sprint(resource))
	}
	return slices.DeleteFunc(locations, func(location string) bool { return location == "" })
}

// KnownFailure is a defect of the release under test.
type KnownFailure struct {
	yamlfile.Pos `json:"-"`
	Scenario     string `json:"scenario" jsonschema_description:"A folder path, with /CASE for one case."`
	Step         Step   `json:"step" jsonschema_description:"The step's name or number, or golden."`
	Reason       string `json:"reason"`
	Message      string `json:"message,omitempty" jsonschema_description:"Text that the failure message must contain, so that other failures of that step are still reported."`
	Intermittent bool   `json:"intermittent,omitempty" jsonschema_description:"The scenario may also pass."`
}

// Step is a step's name or number.
type Step string

// UnmarshalJSON accepts a string or a number. It stores a number as a string.
func (s *Step) UnmarshalJSON(data []byte) error {
	var number uint
	if json.Unmarshal(data, &number) == nil {
		*s = Step(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(s))
}

// JSONSchema allows a string or an integer.
func (Step) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "integer"}}}
}

// Simulation configures the simulated cluster.
type Simulation struct {
	Kubernetes string      `json:"kubernetes,omitempty" jsonschema_description:"The version of the API server that is installed."`
	Nodes      []NodeGroup `json:"nodes,omitempty"`
}

// NodeCount returns the number of nodes in all groups.
func (s Simulation) NodeCount() (count int) {
	for _, group := range s.Nodes {
		count += max(group.Count, 1)
	}
	return count
}

// cloudLabels are the prefixes of the labels that GKE, EKS and AKS put on their nodes.
var cloudLabels = []string{"cloud.google.com/gke-", "eks.amazonaws.com/", "alpha.eksctl.io/", "karpenter.k8s.aws/", "kubernetes.azure.com/"}

// ToleratesDevices reports whether the nodes belong to a cloud that enables the admission plugin ExtendedResourceToleration.
// For each extended resource that a pod requests, that plugin adds a toleration for the taint of the same name.
func (s Simulation) ToleratesDevices() bool {
	for _, group := range s.Nodes {
		for key := range group.Labels {
			if slices.ContainsFunc(cloudLabels, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
				return true
			}
		}
	}
	return false
}

// NodeGroup is a group of identical simulated nodes.
type NodeGroup struct {
	Count       int                 `json:"count,omitempty" jsonschema_description:"1 if left out."`
	Allocatable corev1.ResourceList `json:"allocatable,omitempty" jsonschema_description:"4 CPUs, 16Gi and 110 pods unless given."`
	Used        corev1.ResourceList `json:"used,omitempty" jsonschema_description:"The resources that other users' pods already use on each node."`
	Labels      map[string]string   `json:"labels,omitempty"`
	Taints      []corev1.Taint      `json:"taints,omitempty"`
	Cordoned    bool                `json:"cordoned,omitempty"`
	NotReady    bool                `json:"notReady,omitempty"`
}

// Kind configures the cluster that --kind creates.
type Kind struct {
	NodeImage  string   `json:"nodeImage,omitempty"`
	Config     string   `json:"config,omitempty" jsonschema_description:"A kind configuration file."`
	LoadImages []string `json:"loadImages,omitempty" jsonschema_description:"Local images to load into the nodes."`
}

// Duration is a positive duration, such as 90s.
type Duration time.Duration

// UnmarshalJSON parses a string in the format of time.ParseDuration.
func (d *Duration) UnmarshalJSON(data []byte) error {
	var text string
	_ = json.Unmarshal(data, &text)
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed <= 0 {
		return fmt.Errorf("want a time above zero with its unit, such as 30s or 5m")
	}
	*d = Duration(parsed)
	return nil
}

// MarshalJSON writes a string such as "1m30s".
func (d Duration) MarshalJSON() ([]byte, error) { return json.Marshal(d.Time().String()) }

// JSONSchema describes a Duration as a string.
func (Duration) JSONSchema() *jsonschema.Schema { return &jsonschema.Schema{Type: "string"} }

// Time returns the duration as a time.Duration.
func (d Duration) Time() time.Duration { return time.Duration(d) }

// Default returns the settings that belong to no component.
func Default() Profile {
	return Profile{
		Images: map[string]string{"base": "busybox:1.37", "pytorch": "python:3.11.14-slim"},
		Params: map[string]any{"mnist": map[string]any{
			"data": "https://ossci-datasets.s3.amazonaws.com/mnist", "epochs": int64(3), "minAccuracy": 0.85,
			"cpu": "500m", "memory": "1Gi", "timeout": "15m",
			"pip": []any{"--extra-index-url=https://download.pytorch.org/whl/cpu", "torch==2.9.1+cpu"},
		}},
		Timeouts: Timeouts{
			Step: Duration(2 * time.Minute), Hold: Duration(5 * time.Second), Start: Duration(3 * time.Minute),
			Install: Duration(10 * time.Minute), Teardown: Duration(3 * time.Minute), Busy: Duration(5 * time.Minute),
		},
		RunsContainers: true,
		Components:     map[string]Component{},
		LeaseNamespace: "default",
		Simulation:     Simulation{Kubernetes: "1.34.3", Nodes: []NodeGroup{{Count: 2}}},
		Kind:           Kind{NodeImage: "kindest/node:v1.34.3"},
	}
}

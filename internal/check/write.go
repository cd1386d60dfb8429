package check

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// These constants describe the folder that Result.Write creates. It has these two files at the top, and scenarios at most Depth folders below them.
const (
	ProfileName       = "profile.yaml"
	ConfigurationName = "configuration.yaml"
	Depth             = 4
)

// WriteShared writes the two files that all kept probes share. The remark on the objects may be empty.
func WriteShared(dir string, measured profile.Profile, scheduler string, applied []*kube.Object, remark string) error {
	settings := map[string]any{"simulation": map[string]any{"nodes": measured.Simulation.Nodes}}
	if own := measured.Components[scheduler].Settings; len(own) > 0 {
		settings["components"] = map[string]any{scheduler: map[string]any{"settings": own}}
	}
	return cmp.Or(
		scenario.WriteShared(dir, ConfigurationName, strings.TrimSpace(manifests.MeasuredComment+" "+remark), kube.Contents(applied)...),
		scenario.WriteShared(dir, ProfileName, "The nodes that were measured. The guarantees choose them by their host names.", settings),
	)
}

// NewKeptProbe returns a scenario without steps, for a folder below the shared files.
func NewKeptProbe(folder, description, scheduler string) scenario.Spec {
	return scenario.Spec{Name: folder, Manifests: map[string]scenario.Objects{}, File: scenario.File{
		Description: description, Needs: []string{scheduler}, Real: true, Exclusive: true,
		Given: scenario.Objects{strings.Repeat("../", strings.Count(folder, "/")+1) + ConfigurationName},
	}}
}

// Numbered appends -2, -3 and so on to all names but the first.
func Numbered(name string, index int) string {
	return strings.TrimSuffix(fmt.Sprint(name, "-", index+1), "-1")
}

package run

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// layeredProfile is a profile to which files and single values are applied, one after the other.
type layeredProfile struct {
	profile.Profile
	check profile.SettingsCheck
	// hasOwnNodes and newParams are those of Setup.
	hasOwnNodes bool
	newParams   []string
}

// loadProfile applies the defaults, the suite's profile, the user's files and then Sets.
func loadProfile(o Options, components component.Set) (p *layeredProfile, err error) {
	p = &layeredProfile{Profile: components.DefaultProfile(), check: components.CheckSettings}
	defaultNodes := p.Simulation.Nodes
	p.Simulation.Nodes = nil
	if o.Kind {
		// Each node pulls its images on first use, which takes minutes.
		p.Timeouts.Step = profile.Duration(10 * time.Minute)
	}
	if o.RunPods {
		if p.Profile, err = p.Overlay("the defaults of --run-pods", "", strings.NewReader(catalog.RunPodsProfile), p.check); err != nil {
			return nil, err
		}
	}
	if o.SuiteProfile != "" {
		if err := p.applyFile(o.SuiteProfile, o.SuiteProfile); err != nil {
			return nil, err
		}
	}
	for _, name := range o.Profiles {
		if err := p.applyFile(name, o.Path(name)); err != nil {
			return nil, err
		}
	}
	for _, setting := range o.Sets {
		if err := p.applySet(setting, o.Root); err != nil {
			return nil, err
		}
	}
	switch p.hasOwnNodes = p.Simulation.Nodes != nil; {
	case o.Nodes != nil:
		p.Simulation.Nodes = withPools(o.Nodes, p.Simulation.Nodes)
	case !p.hasOwnNodes:
		p.Simulation.Nodes = defaultNodes
	}
	return p, nil
}

func (p *layeredProfile) applyFile(name, path string) error {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("cannot read the profile: %w", err)
	}
	defer file.Close()
	p.Profile, err = p.Overlay(name, dir, file, p.check)
	return err
}

// withPools adds a profile's node pools to real nodes. It drops a pool that has the host name of a real node,
// because the profile that a check writes describes the real nodes that way.
func withPools(nodes, pools []profile.NodeGroup) []profile.NodeGroup {
	hosts := sets.New[string]()
	for _, node := range nodes {
		hosts.Insert(node.Labels[corev1.LabelHostname])
	}
	hosts.Delete("")
	return slices.Concat(nodes, slices.DeleteFunc(slices.Clone(pools), func(pool profile.NodeGroup) bool { return hosts.Has(pool.Labels[corev1.LabelHostname]) }))
}

package run

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// layeredProfile is a profile to which files and single values are applied, one after the other.
type layeredProfile struct {
	profile.Profile
	check profile.SettingsCheck
	// hasOwnNodes and newParams are copied to the fields of the same names in Setup.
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
	hosts := sets.New(lists.Map(nodes, func(node profile.NodeGroup) string { return node.Labels[corev1.LabelHostname] })...).Delete("")
	return slices.Concat(nodes, slices.DeleteFunc(slices.Clone(pools), func(pool profile.NodeGroup) bool { return hosts.Has(pool.Labels[corev1.LabelHostname]) }))
}

// takesName matches the keys whose value is a path or a name. An empty value would silently select the default.
var takesName = regexp.MustCompile(`^(images\..*|leaseNamespace|simulation\.kubernetes|kind\.(config|nodeImage)|environments\..*\.(dir|mounts\..*)|` +
	`components\.[^.]+\.((releases\..*\.)?(version|image|binary|source)|namespace|deployment|install\.(kustomize|chart)))$`)

// applySet applies one KEY=VALUE to the profile, as if a file in dir held it.
func (p *layeredProfile) applySet(setting, dir string) error {
	keys, value, err := ParseSet(setting)
	if err != nil {
		return err
	}
	if name := strings.Join(keys, "."); value.Kind == yaml.ScalarNode && strings.TrimSpace(value.Value) == "" && takesName.MatchString(name) {
		return fmt.Errorf("--set %s is empty", name)
	}
	if keys[0] == "params" && len(keys) > 1 && p.Params[keys[1]] == nil {
		p.newParams = append(p.newParams, keys[1])
	}
	for _, key := range slices.Backward(keys) {
		value = &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}, value}}
	}
	text, err := yaml.Marshal(value)
	if err != nil {
		return err
	}
	p.Profile, err = p.Overlay("--set "+strings.Join(keys, "."), dir, bytes.NewReader(text), p.check)
	return err
}

// keyPart matches one part of a key, up to the next unescaped dot.
var keyPart = regexp.MustCompile(`(\\.|[^.\\])+`)

// ParseSet splits one of Options.Sets into the parts of its key, and its value.
func ParseSet(setting string) (keys []string, value *yaml.Node, _ error) {
	name, text, hasValue := strings.Cut(setting, "=")
	parts := keyPart.FindAllString(name, -1)
	if !hasValue || name == "" || strings.Join(parts, ".") != name {
		return nil, nil, fmt.Errorf("--set %s: want KEY=VALUE, as in params.mnist.epochs=5", name)
	}
	keys = lists.Map(parts, func(part string) string { return strings.ReplaceAll(part, `\.`, ".") })
	value = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	var document yaml.Node
	err := yaml.Unmarshal([]byte(text), &document)
	switch {
	case strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") || strings.HasPrefix(text, `"`):
		if err != nil {
			// Do not wrap the parser's error, because it may quote the value, which may be a secret.
			return nil, nil, fmt.Errorf("--set %s: a value that begins with %c must be valid YAML; to pass it as text, put it in double quotes", name, text[0])
		}
		value = document.Content[0]
	case err == nil && len(document.Content) == 1 && document.Content[0].Value == text && document.Content[0].ShortTag() != "!!null":
		// A number or a boolean keeps its type. Any other value stays a string, however YAML would parse it.
		value = document.Content[0]
	}
	return keys, value, nil
}

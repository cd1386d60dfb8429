package check

import (
	"context"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/trace"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Described implements Scheduler from a component.yaml alone. That is enough for a replay. To measure a table, a scheduler embeds it and adds its quota rules.
type Described struct {
	*component.Component
	// IsConfigEntry, if set, recognizes the scheduler's configuration in a ConfigMap. Otherwise the key must be the name of a controller's configFile.
	IsConfigEntry func(key, text string) bool
}

// IsQueue reports whether a kind is that of the scheduler's queues, in any version.
func (s Described) IsQueue(kind kube.Kind) bool {
	return kind.GroupKind() == s.Scheduler.Queue.GroupVersionKind().GroupKind()
}

// IsWork reports whether a kind is one of those that make up a job.
func (s Described) IsWork(kind kube.Kind) bool {
	return kind.GroupKind() == s.Scheduler.Status.GroupVersionKind().GroupKind() || slices.ContainsFunc(s.Scheduler.Submit, func(object map[string]any) bool {
		return (&kube.Object{Object: object}).GroupVersionKind().GroupKind() == kind.GroupKind()
	})
}

// AffectsQueues reports whether objects of a kind are created. Those are the queues, and the custom resources of their API group that are not work.
func (s Described) AffectsQueues(kind kube.Kind) bool {
	isOwn := kind.Group == s.Scheduler.Queue.GroupVersionKind().Group && !scheme.Scheme.IsGroupRegistered(kind.Group)
	return AffectsAnyQueue(kind) || s.IsQueue(kind) || isOwn && !s.IsWork(kind)
}

// HasQueues implements Scheduler.
func (s Described) HasQueues(documents []*yamlfile.Node) bool {
	return slices.ContainsFunc(NewDocuments(documents), func(d *Document) bool { return s.IsQueue(d.Kind) })
}

// HasQuotas implements Scheduler.
func (s Described) HasQuotas(documents []*yamlfile.Node) bool { return s.HasQueues(documents) }

// CheckRelease implements Scheduler.
func (s Described) CheckRelease(release string) error {
	if !releaseTag.MatchString(release) || !strings.HasPrefix(release, "v") {
		return fmt.Errorf("%q is not a release of %s; want one such as v1.2.3", release, s.Title())
	}
	return nil
}

// Measure fails, because a description does not say what a queue is entitled to.
func (s Described) Measure(context.Context, Input, profile.Profile, Starter) (*Result, error) {
	return nil, fmt.Errorf("a check needs the quota rules of %s, which Seatrial does not have; seatrial replay and seatrial explore work without them", s.Title())
}

// Unmeasured implements Scheduler.
func (s Described) Unmeasured(_ []*yamlfile.Node, settings profile.Profile) *Result {
	return &Result{Report: report.Report{Queues: &report.Queues{}}, Profile: settings}
}

// Stage implements Scheduler.
func (s Described) Stage(input Input, settings profile.Profile) (*Staged, error) {
	c := s.Read(input, settings)
	if !input.HasNodes() {
		c.Notef("No nodes were given, so there is one that holds all work, and no job waits for nodes. Give yours with --nodes.")
		c.Profile.Simulation.Nodes = WithHostnames([]profile.NodeGroup{c.largeNode()})
	}
	return c.Stage(input.Live, nil)
}

// Configuration is what a team has written for a described scheduler.
type Configuration struct {
	Described
	Findings
	// Documents lacks the ConfigMaps that hold Config.
	Documents Documents
	// Config is the scheduler's own configuration file, with the lines of the team's file. It is nil if the files have none.
	Config *yamlfile.Node
	// Profile has Config and the nodes.
	Profile profile.Profile
}

// Read does the steps that need no cluster.
func (s Described) Read(input Input, settings profile.Profile) *Configuration {
	c := &Configuration{Described: s, Findings: Findings{Warnings: slices.Clone(input.Warnings), Notes: slices.Clone(input.Notes)}, Profile: settings}
	c.Profile.Simulation.Nodes = WithHostnames(slices.Concat(input.Nodes, input.Pools))
	var texts []*yamlfile.Node
	for _, d := range NewDocuments(input.Documents) {
		found := s.ConfigsIn(d)
		if texts = append(texts, found...); len(found) == 0 {
			c.Documents = append(c.Documents, d)
		}
	}
	var values map[string]any
	for _, text := range texts {
		// The values are read as leniently as the scheduler would. The node only supplies the lines.
		parsed, err := install.ParseConfig([]byte(text.Text()))
		node, nodeErr := text.Embedded()
		switch {
		case text.IsMap():
			c.Fatalf(text.Pos, "%s takes its configuration as text, so this needs a | after its colon", s.Title())
		case err != nil && nodeErr != nil:
			c.Fatalf(RefusalPos(text, nodeErr), "%s cannot read this configuration: %v", s.Title(), err)
		case err != nil:
			c.Fatalf(text.Pos, "%s cannot read this configuration: %v", s.Title(), err)
		case values != nil && !reflect.DeepEqual(values, parsed):
			c.Fatalf(text.Pos, "%s's configuration is also at %s, and differs there; if these are for different clusters, name the files of one", s.Title(), c.Config.Pos)
		case node == nil:
			values, c.Config = parsed, yamlfile.NewMap(text.Pos)
		default:
			values, c.Config = parsed, node
		}
	}
	if c.Config != nil {
		c.Notef("%s runs with the configuration from %s.", s.Title(), c.Config.Pos)
		c.setConfig(values)
	}
	return c
}

// configSetting returns the setting for a whole configuration file, and the controller that reads the file. The name is empty if there is none.
func (s Described) configSetting() (name string, _ component.Controller) {
	for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
		for _, controller := range s.Controllers {
			if setting := s.Settings[name]; setting.Config == "." && (setting.Deployment == "" || setting.Deployment == controller.Deployment) {
				return name, controller
			}
		}
	}
	return "", component.Controller{}
}

// ConfigsIn returns the entries of a ConfigMap that may be the scheduler's configuration. If one has the usual name, the others are only copies or drafts.
func (s Described) ConfigsIn(d *Document) (texts []*yamlfile.Node) {
	name, controller := s.configSetting()
	if name == "" || d.Kind != kube.ConfigMap {
		return nil
	}
	for _, entry := range d.Get("data").Entries() {
		if entry.Key == path.Base(controller.ConfigFile) {
			return []*yamlfile.Node{entry.Value}
		}
		if s.IsConfigEntry != nil && s.IsConfigEntry(entry.Key, entry.Value.Text()) {
			texts = append(texts, entry.Value)
		}
	}
	return texts
}

// setConfig makes the team's file replace the one that the scheduler is shipped with. The profile's own settings take precedence.
func (c *Configuration) setConfig(values map[string]any) {
	name, _ := c.configSetting()
	settings := map[string]any{name: values}
	for other, setting := range c.Settings {
		if setting.Replaces == name {
			settings[other] = true
		}
	}
	own := c.Profile.Components[c.Name]
	own.Settings = profile.Merge(settings, own.Settings)
	c.Profile.Components = maps.Clone(c.Profile.Components)
	c.Profile.Components[c.Name] = own
}

// largeNode returns a node that has far more of each resource than any queue can use.
func (c *Configuration) largeNode() profile.NodeGroup {
	const plenty = 1 << 20
	size := capacity.Amounts{}
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods, trace.UsualGPU} {
		size[name] = plenty * capacity.RoundStep(name)
	}
	for _, d := range c.Documents {
		if object, err := d.Value(nil, yamlfile.Rules{}); err == nil && c.IsQueue(d.Kind) {
			// A replay reports an error in the quota when it reads the queues.
			quota, _ := c.QuotaOf(c.Profile, object.(map[string]any))
			for name := range quota {
				size[name] = plenty * capacity.RoundStep(name)
			}
		}
	}
	return profile.NodeGroup{Allocatable: size.ResourceList()}
}

// Stage returns the configuration for a caller that submits its own work. verify, which may be nil, can record problems once the scheduler runs.
func (c *Configuration) Stage(live *Live, verify func(context.Context, *engine.Session) error) (*Staged, error) {
	c.AddLive(live.AsWarnings(), c.Title(), ReleaseOf(c.Profile, c.Name))
	staged := &Staged{Profile: c.Profile, Findings: &c.Findings, Open: func(ctx context.Context, start Starter, _ bool, work Work) error {
		_, err := c.Open(ctx, start, verify, work)
		return err
	}}
	return staged.Finish(c.Documents, c.AffectsQueues)
}

// Open starts a cluster, calls verify unless it is nil, and applies the configuration without the team's jobs.
// It then calls work, unless there is a problem. It returns the objects that it has created.
func (c *Configuration) Open(ctx context.Context, start Starter, verify func(context.Context, *engine.Session) error, work Work) (applied []*kube.Object, _ error) {
	opened, err := start(ctx, c.Profile)
	if err != nil {
		return nil, err
	}
	err = WithSession(ctx, opened, c.Name, func(ctx context.Context, session *engine.Session) (err error) {
		if verify != nil {
			if err := verify(ctx, session); err != nil {
				return err
			}
		}
		applier := &Applier{Findings: &c.Findings, Session: session, AffectsQueues: c.AffectsQueues, ReportUnserved: c.reportUnserved}
		applied, err = applier.Apply(ctx, slices.DeleteFunc(slices.Clone(c.Documents), func(d *Document) bool { return c.IsWork(d.Kind) }))
		if err != nil || len(c.Problems) > 0 {
			return err
		}
		// A new queue may take no work until its controller has seen it.
		if err := session.Sleep(ctx, 3*c.Scheduler.CycleTime()); err != nil {
			return err
		}
		return work(ctx, session, opened.Info())
	})
	return applied, err
}

// reportUnserved reports a wrong kind or version in the API group of the queues.
func (c *Configuration) reportUnserved(d *Document) bool {
	queue := c.Scheduler.Queue
	switch {
	case c.IsQueue(d.Kind):
		c.Fatalf(d.At("apiVersion"), "%s has no %s in %s; it has %s", c.Title(), queue.Kind, d.Kind.GroupVersion(), queue.APIVersion)
	case d.Kind.Group == queue.GroupVersionKind().Group && d.Kind.Group != "":
		c.Fatalf(d.At("kind"), "%s has no kind %s in %s%s", c.Title(), d.Kind.Kind, d.Kind.GroupVersion(), Suggestion(d.Kind.Kind, []string{queue.Kind}))
	default:
		return false
	}
	return true
}

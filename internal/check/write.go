package check

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing/fstest"

	yamlv3 "go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
)

// The files at the top of the folder that Write fills, and how far below them its scenarios lie.
const (
	ProfileName       = "profile.yaml"
	ConfigurationName = "configuration.yaml"
	Depth             = 4
)

// Write saves the probes as scenarios, with the configuration and the nodes that they were measured on.
func (r *Result) Write(dir string) error {
	w := &scenarioWriter{dir: dir}
	var objects []any
	for _, object := range r.applied {
		objects = append(objects, object.Object)
	}
	w.file(ConfigurationName, manifests.MeasuredComment+" A taint "+markerKey+" lets a probe choose its flavor.", objects...)
	settings := map[string]any{"simulation": map[string]any{"nodes": r.profile.Simulation.Nodes}}
	if kueueSettings := r.forProbes(r.profile).Components["kueue"].Settings; len(kueueSettings) > 0 {
		settings["components"] = map[string]any{"kueue": map[string]any{"settings": kueueSettings}}
	}
	w.file(ProfileName, "The nodes that were measured. The guarantees choose them by their host names.", settings)
	for _, each := range r.rows {
		w.writeRow(each)
	}
	for i, each := range r.rounds {
		s := w.begin(strings.TrimSuffix(fmt.Sprint("guaranteed-", i+1), "-1"), "All queues use their nominal quota in full, at the same time.")
		s.expectPlaced("each pod is placed", s.apply("nominal", each.jobs...))
		s.expectAdmitted("the quota that takes no room on nodes is admitted", s.apply("counted", each.workloads...))
		s.end()
	}
	return w.err
}

func (w *scenarioWriter) writeRow(r *row) {
	if !r.isMeasurable() && r.runs != no {
		return
	}
	folder := path.Join(r.local.namespace, r.local.name, r.FlavorName)
	for i, p := range r.smallJobs {
		s := w.begin(strings.TrimSuffix(fmt.Sprint(folder, "/runs-", i+1), "-1"), fmt.Sprintf("The %s runs a small Job that asks for %s.", r, describe(p.total())))
		if p.isQuotaOnly() {
			s.expectAdmitted("it is admitted", s.apply("small", p))
		} else {
			s.expectPlaced("its pod is placed", s.apply("small", p))
		}
		s.end()
	}
	if r.runs == no {
		return
	}

	s := w.begin(folder+"/borrowing", fmt.Sprintf("While the others are idle, the %s gets %s.", r, describe(r.borrowing)))
	s.expectAdmitted("all of it is admitted", s.apply("most", r.pinnedProbe(r.borrowing)))
	if r.nextRefused != nil {
		more := s.apply("more", r.realisticProbe(r.nextRefused))
		queue := map[string]any{"apiVersion": kueue.ClusterQueue.GroupVersion().String(), "kind": kueue.ClusterQueue.Kind}
		queue["metadata"], queue["status"] = map[string]any{"name": r.queue.Name}, map[string]any{"pendingWorkloads": 1}
		s.steps = append(s.steps, step{Name: "Kueue has seen one more Job", Expect: []any{queue}})
		s.steps = append(s.steps, step{Name: "that Job waits", Hold: admissionPatterns(more, false), For: "2s"})
	}
	s.end()

	for _, each := range r.reclaims {
		if each.verdict != yes || slices.ContainsFunc(each.borrowers, (*probe).needsWorkload) {
			// Nothing would end a Workload that Kueue evicts, so only Jobs can show that the quota comes back.
			continue
		}
		name, whose := "/takes-back", "its own quota"
		if each.owner != r.queue {
			name, whose = name+"-"+each.owner.Name, "the quota of its Cohort "+each.owner.Name
		}
		s = w.begin(folder+name, fmt.Sprintf("The %s gets %s while the others have borrowed it.", r, whose))
		s.expectAdmitted("the others have all that they can get", s.apply("others", each.borrowers...))
		s.expectAdmitted("it gets "+whose, s.apply("own", each.preemptor))
		s.end()
	}
}

// needsWorkload reports whether a probe asks for something that no Job can: a resource that only has a quota, or huge pages alone.
func (p *probe) needsWorkload() bool {
	return slices.ContainsFunc(p.sets, func(set podSet) bool {
		return slices.ContainsFunc(resourcesOf(set.requests), func(name corev1.ResourceName) bool {
			return !p.row.isRequested(name) || isDevice(name) && isBytes(name) && set.requests[corev1.ResourceCPU]+set.requests[corev1.ResourceMemory] == 0
		})
	})
}

// isQuotaOnly reports whether a probe's pods cannot be placed on these nodes, by design.
func (p *probe) isQuotaOnly() bool {
	return p.sets[0].shape.isOffNodes() || slices.ContainsFunc(resourcesOf(p.total()), p.row.quotaOnly.Has)
}

// scenarioWriter keeps the first error, and writes nothing after it.
type scenarioWriter struct {
	dir string
	err error
}

func (w *scenarioWriter) file(name, comment string, documents ...any) {
	var texts []string
	for _, document := range documents {
		text, err := yaml.Marshal(document)
		w.err = cmp.Or(w.err, err)
		texts = append(texts, string(text))
	}
	w.text(name, "# "+comment+"\n"+strings.Join(texts, "---\n"))
}

func (w *scenarioWriter) text(name, text string) {
	if w.err == nil {
		// CopyFS replaces no file. The folder was empty when the check began, and that was minutes ago.
		w.err = os.CopyFS(w.dir, fstest.MapFS{name: {Data: []byte(text)}})
	}
}

// The fields of step and draft are in the order in which a person would write them.
type step struct {
	Name   string `yaml:"name,omitempty"`
	Apply  string `yaml:"apply,omitempty"`
	Expect []any  `yaml:"expect,omitempty"`
	Hold   []any  `yaml:"hold,omitempty"`
	For    string `yaml:"for,omitempty"`
}

type draft struct {
	*scenarioWriter
	folder, description string
	steps               []step
}

func (w *scenarioWriter) begin(folder, description string) *draft {
	return &draft{scenarioWriter: w, folder: folder, description: description}
}

// end writes the scenario, unless it has no step.
func (d *draft) end() {
	if len(d.steps) == 0 {
		return
	}
	var text strings.Builder
	encoder := yamlv3.NewEncoder(&text)
	encoder.SetIndent(2)
	d.err = cmp.Or(d.err, encoder.Encode(struct {
		Description string   `yaml:"description"`
		Needs       []string `yaml:"needs,flow"`
		Real        bool     `yaml:"real"`
		Exclusive   bool     `yaml:"exclusive"`
		Given       string   `yaml:"given"`
		Steps       []step   `yaml:"steps"`
	}{d.description, []string{"kueue"}, true, true, strings.Repeat("../", strings.Count(d.folder, "/")+1) + ConfigurationName, d.steps}))
	d.text(d.folder+"/scenario.yaml", text.String())
}

// apply writes the probes into a file, as Jobs where it can, and adds the step that applies it.
func (d *draft) apply(name string, probes ...*probe) (objects []*kube.Object) {
	for i, p := range probes {
		build := p.jobs
		if p.needsWorkload() {
			build = p.workloads
		}
		built, err := build(fmt.Sprintf("%s-%d", name, i+1))
		objects, d.err = append(objects, built...), cmp.Or(d.err, err)
	}
	var documents []any
	for _, object := range objects {
		documents = append(documents, object.Object)
	}
	if len(objects) > 0 {
		d.file(d.folder+"/"+name+".yaml", d.description, documents...)
		d.steps = append(d.steps, step{Apply: name + ".yaml"})
	}
	return objects
}

func (d *draft) expect(name string, patterns []any) {
	if len(patterns) > 0 {
		d.steps = append(d.steps, step{Name: name, Expect: patterns})
	}
}

func (d *draft) expectPlaced(name string, jobs []*kube.Object) {
	var patterns []any
	for _, job := range jobs {
		patterns = append(patterns, patternOf(job, "status", map[string]any{"ready": kube.Field[int64](job, "spec", "parallelism")}))
	}
	d.expect(name, patterns)
}

func (d *draft) expectAdmitted(name string, objects []*kube.Object) {
	d.expect(name, admissionPatterns(objects, true))
}

func admissionPatterns(objects []*kube.Object, isAdmitted bool) (patterns []any) {
	status := map[bool]string{true: "True", false: "False"}[isAdmitted]
	for _, object := range objects {
		if object.GroupVersionKind() == kube.Job {
			patterns = append(patterns, patternOf(object, "spec", map[string]any{"suspend": !isAdmitted}))
		} else {
			patterns = append(patterns, patternOf(object, "status", map[string]any{"conditions": []any{map[string]any{"type": "QuotaReserved", "status": status}}}))
		}
	}
	return patterns
}

func patternOf(object *kube.Object, field string, value any) any {
	return map[string]any{
		"apiVersion": object.GetAPIVersion(), "kind": object.GetKind(), "metadata": map[string]any{"namespace": object.GetNamespace(), "name": object.GetName()}, field: value,
	}
}

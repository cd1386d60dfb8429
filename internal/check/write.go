package check

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"strings"
	"testing/fstest"

	yamlv3 "go.yaml.in/yaml/v3"
	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/kube"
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
	if kueue := r.profile.Components["kueue"].Settings; len(kueue) > 0 {
		settings["components"] = map[string]any{"kueue": map[string]any{"settings": kueue}}
	}
	w.file(ProfileName, "The nodes that were measured. The guarantees choose them by their host names.", settings)
	for _, each := range r.rows {
		w.writeRow(each)
	}
	for i, probes := range r.guarantees {
		s := w.begin(strings.TrimSuffix(fmt.Sprint("guaranteed-", i+1), "-1"), "All queues use their nominal quota in full, at the same time.")
		jobs := s.apply("nominal", probes...)
		if len(jobs) > 0 {
			s.expectPlaced("each pod is placed", jobs)
			s.end()
		}
	}
	return w.err
}

func (w *scenarioWriter) writeRow(r *row) {
	if r.runs != yes && r.runs != no {
		return
	}
	folder := path.Join(r.local.namespace, r.local.name, r.share.flavor)
	s := w.begin(folder+"/runs", fmt.Sprintf("A small Job of the %s is admitted, and its pod is placed.", r))
	s.expectPlaced("its pod is placed", s.apply("small", r.smallProbe()))
	s.end()
	if r.runs == no {
		return
	}

	s = w.begin(folder+"/borrowing", fmt.Sprintf("While the others are idle, the %s gets %s.", r, describe(r.borrowing)))
	s.expectAdmitted("all of it is admitted", s.apply("most", r.probeOf(r.borrowing)))
	if r.beyond != nil {
		more := s.apply("more", r.probeOf(r.beyond))
		queue := map[string]any{"apiVersion": clusterQueueKind.GroupVersion().String(), "kind": clusterQueueKind.Kind}
		queue["metadata"], queue["status"] = map[string]any{"name": r.queue.name}, map[string]any{"pendingWorkloads": 1}
		s.steps = append(s.steps, step{Name: "Kueue has seen one more Job", Expect: []any{queue}})
		s.steps = append(s.steps, step{Name: "that Job waits", Hold: patternsOf(more, "spec", func(*batchv1.Job) any { return map[string]any{"suspend": true} }), For: "2s"})
	}
	s.end()

	if r.takesBack == yes {
		s = w.begin(folder+"/takes-back", fmt.Sprintf("The %s gets its own quota while the others have borrowed it.", r))
		s.expectAdmitted("the others have all that they can get", s.apply("others", r.lent...))
		s.expectAdmitted("it gets its own quota", s.apply("own", r.claim))
		s.end()
	}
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

func (d *draft) end() {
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

// apply writes the probes' Jobs into a file, and adds the step that applies it.
func (d *draft) apply(name string, probes ...*probe) (jobs []*batchv1.Job) {
	for i, p := range probes {
		jobs = append(jobs, p.jobs(fmt.Sprintf("%s-%d", name, i+1))...)
	}
	var documents []any
	for _, job := range jobs {
		object, err := kube.Untyped(kube.Job, job)
		if d.err = cmp.Or(d.err, err); err == nil {
			delete(object.Object, "status")
			documents = append(documents, object.Object)
		}
	}
	if len(jobs) > 0 {
		d.file(d.folder+"/"+name+".yaml", d.description, documents...)
		d.steps = append(d.steps, step{Apply: name + ".yaml"})
	}
	return jobs
}

func (d *draft) expectPlaced(name string, jobs []*batchv1.Job) {
	d.steps = append(d.steps, step{Name: name, Expect: patternsOf(jobs, "status", func(job *batchv1.Job) any { return map[string]any{"ready": *job.Spec.Parallelism} })})
}

func (d *draft) expectAdmitted(name string, jobs []*batchv1.Job) {
	d.steps = append(d.steps, step{Name: name, Expect: patternsOf(jobs, "spec", func(*batchv1.Job) any { return map[string]any{"suspend": false} })})
}

func patternsOf(jobs []*batchv1.Job, field string, value func(*batchv1.Job) any) (patterns []any) {
	for _, job := range jobs {
		patterns = append(patterns, map[string]any{
			"apiVersion": "batch/v1", "kind": "Job", "metadata": map[string]any{"namespace": job.Namespace, "name": job.Name}, field: value(job),
		})
	}
	return patterns
}

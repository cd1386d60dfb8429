package checker

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/check/probe"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/volcano"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// keptProbe is a measurement that --write saves as a scenario.
type keptProbe struct {
	folder, description string
	// started are submitted one after the other, and each must run. refused, which may be nil, comes last and must wait.
	started []*probe.Probe
	refused *probe.Probe
}

// keep remembers a measurement, unless it has no probe.
func (m *measurement) keep(folder, description string, refused *probe.Probe, started ...*probe.Probe) {
	if len(started) > 0 || refused != nil {
		m.kept = append(m.kept, keptProbe{folder, description, started, refused})
	}
}

func (m *measurement) stepsOf(kept keptProbe) (steps []scenario.StepSpec, _ error) {
	for _, p := range lists.Filter(append(slices.Clone(kept.started), kept.refused), func(p *probe.Probe) bool { return p != nil }) {
		// Each pod goes where it was measured, because the sizes of the later ones depend on that.
		pinned := *p
		pinned.Hostnames = p.RanOn
		manifests, err := m.prober.Manifests(&pinned, "")
		if err != nil {
			return nil, err
		}
		steps = append(steps, scenario.StepSpec{Apply: kube.Contents(manifests)})
		if p == kept.refused {
			return append(steps, expectWaiting(p)...), nil
		}
		pod := kube.NewObject(kube.Pod, "", "")
		pod.SetLabels(map[string]string{probe.Label: p.Name})
		pod.Object["status"] = map[string]any{"phase": string(corev1.PodRunning)}
		steps = append(steps, scenario.StepSpec{Name: "the job of " + p.Queue + " runs", Expect: scenario.Objects{pod.Object}, Count: scenario.NumberOf(int(p.Pods))})
	}
	return steps, nil
}

func expectWaiting(p *probe.Probe) []scenario.StepSpec {
	pending := kube.NewObject(volcano.Job, "", p.Name)
	pending.Object["status"] = map[string]any{"state": map[string]any{"phase": "Pending"}}
	return []scenario.StepSpec{
		{Name: "Volcano has seen one more job", Expect: scenario.Objects{pending.Object}},
		{Name: "that job waits", Hold: scenario.Objects{pending.Object}, For: scenario.DurationOf(5 * time.Second)},
	}
}

// write implements check.Result.Write.
func (m *measurement) write(dir string, applied []*kube.Object) error {
	if err := check.WriteShared(dir, m.Profile, m.Name, applied, ""); err != nil {
		return err
	}
	counts := map[string]int{}
	for _, each := range m.kept {
		spec := check.NewKeptProbe(check.Numbered(each.folder, counts[each.folder]), each.description, m.Name)
		counts[each.folder]++
		steps, err := m.stepsOf(each)
		if err != nil {
			return err
		}
		spec.Steps = slices.Concat(m.patchBuiltIn(), m.expectOpen(applied), steps)
		if err := spec.Write(dir); err != nil {
			return err
		}
	}
	return nil
}

// patchBuiltIn sets the queues that Volcano creates itself, because a scenario cannot apply those.
func (m *measurement) patchBuiltIn() (steps []scenario.StepSpec) {
	for _, name := range []string{volcano.Root, volcano.Default} {
		var spec map[string]any
		if d := m.queueNamed(name); d != nil {
			d.DecodeSpec(&spec)
		}
		if len(spec) > 0 {
			queue := kube.NewObject(volcano.QueueKind, "", name)
			queue.Object["spec"] = spec
			steps = append(steps, scenario.StepSpec{Patch: scenario.Objects{queue.Object}})
		}
	}
	return steps
}

// expectOpen waits for the queues, because Volcano refuses a job until its queue is open.
func (m *measurement) expectOpen(applied []*kube.Object) (steps []scenario.StepSpec) {
	var open scenario.Objects
	for _, object := range lists.Filter(applied, func(object *kube.Object) bool { return m.IsQueue(object.GroupVersionKind()) }) {
		queue := kube.NewObject(volcano.QueueKind, "", object.GetName())
		queue.Object["status"] = map[string]any{"state": "Open"}
		open = append(open, queue.Object)
	}
	if len(open) == 0 {
		return nil
	}
	return []scenario.StepSpec{{Name: "the queues are open", Expect: open}}
}

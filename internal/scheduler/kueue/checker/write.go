package checker

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// write implements check.Result.Write.
func (r *measurement) write(dir string) error {
	err := check.WriteShared(dir, adjustKueue(r.profile, false), kueue.Name, r.applied, "A taint "+markerKey+" lets a probe choose its flavor.")
	for _, each := range r.rows {
		err = cmp.Or(err, each.write(dir))
	}
	for i, each := range r.rounds {
		err = cmp.Or(err, writeProbes(dir, check.Numbered("guaranteed", i), "All queues use their nominal quota in full, at the same time.",
			submission{"nominal", each.jobs, expectEach("each pod is placed", placed)},
			submission{"counted", each.workloads, expectEach("the quota that takes no room on nodes is admitted", admitted(true))},
		))
	}
	return err
}

func (r *row) write(dir string) (err error) {
	if !r.isMeasurable() && r.runs != check.No {
		return nil
	}
	write := func(name, description string, submissions ...submission) {
		err = cmp.Or(err, writeProbes(dir, path.Join(r.local.Namespace, r.local.Name, r.FlavorName, name), description, submissions...))
	}
	for i, p := range r.smallJobs {
		expect := expectEach("its pod is placed", placed)
		if p.isQuotaOnly() {
			expect = expectEach("it is admitted", admitted(true))
		}
		write(check.Numbered("runs", i), fmt.Sprintf("The %s runs a small Job that asks for %s.", r, capacity.Describe(p.total())), submission{"small", []*probe{p}, expect})
	}
	if r.runs == check.No {
		return err
	}

	borrowing := []submission{{"most", []*probe{r.pinnedProbe(r.borrowing)}, expectEach("all of it is admitted", admitted(true))}}
	if r.nextRefused != nil {
		borrowing = append(borrowing, submission{"more", []*probe{r.realisticProbe(r.nextRefused)}, r.expectWaiting})
	}
	write("borrowing", fmt.Sprintf("While the others are idle, the %s gets %s.", r, capacity.Describe(r.borrowing)), borrowing...)

	for _, each := range r.reclaims {
		if each.verdict != check.Yes || slices.ContainsFunc(each.borrowers, (*probe).needsWorkload) {
			// Skip the scenario unless all borrowers are Jobs, because no controller would stop a bare Workload that Kueue evicts.
			continue
		}
		name, whose := "takes-back", "its own quota"
		if each.owner != r.queue {
			name, whose = name+"-"+each.owner.Name, "the quota of its Cohort "+each.owner.Name
		}
		write(name, fmt.Sprintf("The %s gets %s while the others have borrowed it.", r, whose),
			submission{"others", each.borrowers, expectEach("the others have all that they can get", admitted(true))},
			submission{"own", []*probe{each.preemptor}, expectEach("it gets "+whose, admitted(true))},
		)
	}
	return err
}

// needsWorkload reports whether a probe asks for something that no Job can: a resource that only has a quota, or huge pages alone.
func (p *probe) needsWorkload() bool {
	return slices.ContainsFunc(p.sets, func(set podSet) bool {
		return slices.ContainsFunc(capacity.Names(set.requests), func(name corev1.ResourceName) bool {
			return !p.row.isRequested(name) || capacity.IsDevice(name) && capacity.IsBytes(name) && set.requests[corev1.ResourceCPU]+set.requests[corev1.ResourceMemory] == 0
		})
	})
}

// isQuotaOnly reports whether a probe measures only quota, because its pods are not meant to run on the given nodes.
func (p *probe) isQuotaOnly() bool {
	return p.sets[0].shape.isOffNodes() || slices.ContainsFunc(capacity.Names(p.total()), p.row.quotaOnly.Has)
}

// submission is a group of probes that one step applies. They are saved in the file NAME.yaml.
type submission struct {
	name   string
	probes []*probe
	// expect returns the steps that check the applied objects.
	expect func([]*kube.Object) []scenario.StepSpec
}

// writeProbes saves a scenario that submits probes, as Jobs where it can. It saves nothing if there are no probes.
func writeProbes(dir, folder, description string, submissions ...submission) error {
	spec := check.NewKeptProbe(folder, description, kueue.Name)
	for _, each := range submissions {
		var objects []*kube.Object
		for i, p := range each.probes {
			build := p.jobs
			if p.needsWorkload() {
				build = p.workloads
			}
			built, err := build(fmt.Sprintf("%s-%d", each.name, i+1))
			if err != nil {
				return err
			}
			objects = append(objects, built...)
		}
		if file := each.name + ".yaml"; len(objects) > 0 {
			spec.Manifests[file] = kube.Contents(objects)
			spec.Steps = slices.Concat(spec.Steps, []scenario.StepSpec{{Apply: scenario.Objects{file}}}, each.expect(objects))
		}
	}
	if len(spec.Steps) == 0 {
		return nil
	}
	return spec.Write(dir)
}

func expectEach(name string, patternOf func(*kube.Object) any) func([]*kube.Object) []scenario.StepSpec {
	return func(objects []*kube.Object) []scenario.StepSpec {
		return []scenario.StepSpec{{Name: name, Expect: lists.Map(objects, patternOf)}}
	}
}

func (r *row) expectWaiting(objects []*kube.Object) []scenario.StepSpec {
	queue := pattern(kube.NewObject(kueue.ClusterQueue, "", r.queue.Name), "status", "pendingWorkloads", 1)
	return []scenario.StepSpec{
		{Name: "Kueue has seen one more Job", Expect: scenario.Objects{queue}},
		{Name: "that Job waits", Hold: lists.Map(objects, admitted(false)), For: scenario.DurationOf(2 * time.Second)},
	}
}

func placed(job *kube.Object) any {
	return pattern(job, "status", "ready", kube.Field[int64](job, "spec", "parallelism"))
}

func admitted(isAdmitted bool) func(*kube.Object) any {
	return func(object *kube.Object) any {
		if object.GroupVersionKind() == kube.Job {
			return pattern(object, "spec", "suspend", !isAdmitted)
		}
		status := map[bool]string{true: "True", false: "False"}[isAdmitted]
		return pattern(object, "status", "conditions", []any{map[string]any{"type": "QuotaReserved", "status": status}})
	}
}

// pattern returns a pattern that selects an object, and expects a value in one field of its spec or status.
func pattern(object *kube.Object, section, field string, value any) any {
	selector := kube.NewObject(object.GroupVersionKind(), object.GetNamespace(), object.GetName())
	selector.Object[section] = map[string]any{field: value}
	return selector.Object
}

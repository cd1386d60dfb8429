package replay

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

// Compare says what a new configuration does to each queue. Both results must be complete, and of the same trace.
// A job belongs to its queue in the new configuration, so the same jobs are compared even if a queue has another name.
func Compare(old, now *Result) []report.QueueChange {
	byQueue := map[string][]int{}
	for job := range now.outcomes {
		name := now.queueName(job)
		if now.outcomes[job].queue == nil {
			name = old.queueName(job)
		}
		byQueue[name] = append(byQueue[name], job)
	}
	var changes []report.QueueChange
	for _, name := range slices.Sorted(maps.Keys(byQueue)) {
		jobs := byQueue[name]
		c := report.QueueChange{Name: name, Jobs: len(jobs), Old: old.sideOf(jobs, now), New: now.sideOf(jobs, old)}
		for _, job := range jobs {
			switch before, after := old.outcomes[job].started, now.outcomes[job].started; {
			case before == never || after == never:
			case after < before-time.Minute:
				c.Sooner++
			case after > before+time.Minute:
				c.Later++
			}
		}
		c.Effect = effectOf(c.Old, c.New)
		changes = append(changes, c)
	}
	return changes
}

// sideOf leaves a job out of the means if it is stuck in the other result. Otherwise a queue would seem to gain when its worst job never starts.
func (r *Result) sideOf(jobs []int, other *Result) (side report.ChangedSide) {
	var waits, turnarounds []time.Duration
	for _, job := range jobs {
		o := &r.outcomes[job]
		side.Preemptions, side.LostGPUHours = side.Preemptions+o.preemptions, side.LostGPUHours+r.lostGPUHours(job)
		if o.started != never && other.outcomes[job].started != never {
			waits = append(waits, r.since(job, o.started))
		}
		if o.finished == never {
			side.Stuck++
		} else if other.outcomes[job].finished != never {
			turnarounds = append(turnarounds, r.since(job, o.finished))
		}
	}
	side.Wait, side.Turnaround, side.LostGPUHours = waitsOf(waits), waitsOf(turnarounds), rounded(side.LostGPUHours)
	return side
}

// effectOf goes by the number of stuck jobs if that differs, and otherwise by the two means.
func effectOf(old, now report.ChangedSide) report.Effect {
	wait, turnaround := cmp.Compare(now.Stuck, old.Stuck), 0
	if wait == 0 {
		wait, turnaround = compareMeans(now.Wait, old.Wait), compareMeans(now.Turnaround, old.Turnaround)
	}
	switch {
	case wait*turnaround < 0:
		return report.Mixed
	case wait+turnaround < 0:
		return report.Gains
	case wait+turnaround > 0:
		return report.Loses
	}
	return report.Same
}

// compareMeans takes two means as equal if they differ by no more than two runs of one configuration can.
func compareMeans(a, b *report.Waits) int {
	const seconds, share = 5, 0.01
	if a == nil || b == nil || math.Abs(a.Mean-b.Mean) <= max(seconds, share*b.Mean) {
		return 0
	}
	return cmp.Compare(a.Mean, b.Mean)
}

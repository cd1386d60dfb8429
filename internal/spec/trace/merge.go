package trace

import (
	"slices"
	"time"
)

// progress says how far a job had come when its file was written.
type progress int8

const (
	notStarted progress = iota
	// running means that the job's duration is only the time until the file was written.
	running
	ended
)

type entry struct {
	Job
	progress progress
}

type identity struct {
	namespace, name string
	submitted       time.Time
}

// merger collects the jobs of several dumps, which may overlap.
type merger struct {
	entries []entry
	// earlier has the indexes of the entries from earlier dumps. A job in the current dump is compared with each of them at most once,
	// so that equal rows within one table remain separate jobs.
	earlier map[identity][]int
}

func (e *entry) identity() identity { return identity{e.Namespace, e.Name, e.Submitted} }

// beginDump starts the next file, or the next part of a file into which several dumps were written.
func (m *merger) beginDump() {
	m.earlier = make(map[identity][]int, len(m.entries))
	for i := range m.entries {
		key := m.entries[i].identity()
		m.earlier[key] = append(m.earlier[key], i)
	}
}

func (m *merger) add(e entry) error {
	switch {
	case e.Pods < 1 || e.Pods > MaxPods:
		return e.At.Errorf("the job has %d pods; want 1 to %d", e.Pods, MaxPods)
	case e.Duration < 0 || e.Duration > MaxSpan:
		return e.At.Errorf("the job ends before it starts, or runs for longer than the limit of 5 years")
	}
	key := e.identity()
	candidates := m.earlier[key]
	if len(candidates) == 0 {
		if len(m.entries) == MaxJobs {
			return e.At.Errorf("there are more jobs than the limit of %d", MaxJobs)
		}
		m.entries = append(m.entries, e)
		return nil
	}
	same := func(i int) bool { return m.entries[i].Duration == e.Duration && m.entries[i].Shape == e.Shape }
	chosen := max(slices.IndexFunc(candidates, same), 0)
	old := &m.entries[candidates[chosen]]
	if old.progress == ended && e.progress == ended && (!same(candidates[chosen]) || old.Queue != e.Queue) {
		return e.At.Errorf("the job %q is also at %s, with another queue, duration, size or priority; keep one of them", e.Name, old.At)
	}
	m.earlier[key] = slices.Delete(candidates, chosen, chosen+1)
	if e.progress > old.progress || e.progress == old.progress && (e.Duration > old.Duration || old.Started.IsZero()) {
		*old = e
	}
	return nil
}

// jobs returns the jobs that can be played, in the order of their submission.
func (m *merger) jobs(notes *notes) []Job {
	jobs := make([]Job, 0, len(m.entries))
	for _, e := range m.entries {
		switch e.progress {
		case notStarted:
			notes.add(e.At, "These jobs had not started, so they have no duration and were left out")
			continue
		case running:
			notes.add(e.At, "These jobs were still running, and were played for as long as they had run")
		case ended:
		}
		jobs = append(jobs, e.Job)
	}
	slices.SortStableFunc(jobs, func(a, b Job) int { return a.Submitted.Compare(b.Submitted) })
	return jobs
}

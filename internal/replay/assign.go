package replay

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/trace"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Mapping has the queue for an account, a tenant or a queue of the trace. Its keys are in lower case, and * stands for all other jobs.
type Mapping map[string]string

// ParseMapping parses the values of --map, each of which is FROM=QUEUE.
func ParseMapping(values []string) (Mapping, error) {
	mapping := Mapping{}
	for _, value := range values {
		// A queue's name has no =, and an account's may.
		i := strings.LastIndex(value, "=")
		from, to := fold(value[:max(i, 0)]), fold(value[i+1:])
		if from == "" || to == "" || strings.Contains(from, "=") && strings.Contains(from, ",") {
			return nil, fmt.Errorf("--map %s: want one FROM=QUEUE, as in physics=research/main", value)
		}
		if old, isRepeated := mapping[from]; isRepeated && old != to {
			return nil, fmt.Errorf("--map %s: %s is mapped to %s already", value, from, old)
		}
		mapping[from] = to
	}
	return mapping, nil
}

// fold removes what does not matter in a name. Those of Kubernetes are all in lower case.
func fold(name string) string { return strings.ToLower(norm.NFKC.String(strings.TrimSpace(name))) }

// Assignment has the queue of each job in one configuration.
type Assignment struct {
	scheduler Scheduler
	jobs      []trace.Job
	places    map[origin]place
}

// origin is what a trace says about a job's queue.
type origin struct {
	namespace, queue string
	fromSlurm        bool
}

func originOf(job *trace.Job) origin { return origin{job.Namespace, job.Queue, job.FromSlurm} }

func (o origin) String() string { return strings.Trim(o.namespace+"/"+o.queue, "/") }

// place is a queue, or the reason why there is none.
type place struct {
	queue  *Queue
	reason string
}

// Assign finds each job's queue in one or more configurations. A queue or a priority class that none of them has is an error, since it is probably
// misspelled. If only some lack it, its jobs never start there. The notes name the entries of the mapping that no job has used.
func Assign(jobs []trace.Job, mapping Mapping, schedulers ...Scheduler) (assigned []*Assignment, notes []string, _ error) {
	const maxErrors = 10
	assigned = lists.Map(schedulers, func(s Scheduler) *Assignment {
		return &Assignment{scheduler: s, jobs: jobs, places: map[origin]place{}}
	})
	var errs []error
	unused, checked := maps.Clone(mapping), map[*trace.Shape]bool{}
	for i := 0; i < len(jobs) && len(errs) < maxErrors; i++ {
		job, from := &jobs[i], originOf(&jobs[i])
		if _, isKnown := assigned[0].places[from]; !isKnown {
			key := mapping.keyFor(from)
			delete(unused, key)
			for _, a := range assigned {
				a.places[from] = a.find(from, mapping[key])
				if q := a.places[from].queue; len(notes) == 0 && key == "" && fold(from.queue) == defaultQueue && q != nil && q.Namespace == "" && q.Name != defaultQueue {
					notes = append(notes, fmt.Sprintf("The jobs of %s go to the queue %s, and not to default. --map can change that.", from, q))
				}
			}
			if !slices.ContainsFunc(assigned, func(a *Assignment) bool { return a.places[from].queue != nil }) {
				errs = append(errs, job.At.Errorf("%s; %s", assigned[0].places[from].reason, assigned[0].advise(from, mapping[key])))
			}
		}
		if !checked[job.Shape] && !slices.ContainsFunc(assigned, func(a *Assignment) bool { return a.checkPriority(job.Priority) == "" }) {
			errs = append(errs, job.At.Errorf("%s; %s", assigned[0].checkPriority(job.Priority), yamlfile.Suggest(job.Priority, schedulers[0].PriorityClasses())))
		}
		checked[job.Shape] = true
	}
	for _, key := range slices.Sorted(maps.Keys(unused)) {
		notes = append(notes, fmt.Sprintf("No job matches --map %s=%s.", key, mapping[key]))
	}
	return assigned, notes, errors.Join(errs...)
}

// keyFor returns the most specific key that matches, or "".
func (m Mapping) keyFor(from origin) string {
	return lists.Find([]string{fold(from.String()), fold(from.namespace), fold(from.queue), "*"}, func(key string) bool { return m[key] != "" })
}

const defaultQueue = "default"

// matcher reports whether a name can mean a queue.
type matcher func(q *Queue, name string) bool

func byNamespace(q *Queue, name string) bool { return q.Namespace == name }

func byName(q *Queue, name string) bool { return q.Name == name || q.String() == name }

func byAny(q *Queue, name string) bool {
	return byNamespace(q, name) || byName(q, name) || q.Pool.Name == name
}

// find returns the queue that a mapping names, or else the one that the trace names.
func (a *Assignment) find(from origin, mapped string) place {
	if found := a.withoutNamespace(cmp.Or(mapped, fold(from.String()))); found != nil {
		return place{queue: found}
	}
	if mapped != "" {
		return a.named(mapped, byAny)
	}
	if found := a.named(fold(from.String()), byName, byAny); from.queue != "" && (found.queue != nil || !from.fromSlurm) {
		return found
	}
	return a.named(fold(from.namespace), byNamespace, byAny)
}

// withoutNamespace returns the queue that NAMESPACE/QUEUE means among those that have no namespace, or nil. That is the one with the queue's name,
// or else with the namespace's. So a trace from a scheduler with a queue in each team's namespace fits one with a queue for each team.
func (a *Assignment) withoutNamespace(name string) *Queue {
	parts := strings.Split(name, "/")
	// A team's only queue is often named default, and so is a scheduler's queue without limits. The namespace then says more.
	if parts[len(parts)-1] != defaultQueue {
		slices.Reverse(parts)
		// The namespace default says nothing about a team, so it must not send a misspelled queue's jobs there.
		parts = slices.DeleteFunc(parts, func(part string) bool { return part == defaultQueue })
	}
	for _, part := range parts {
		if found := lists.Find(a.scheduler.Queues(), func(q *Queue) bool { return q.Namespace == "" && q.Name == part }); found != nil {
			return found
		}
	}
	return nil
}

// named returns the queue that a name means. It uses the first matcher that finds any.
func (a *Assignment) named(name string, matchers ...matcher) place {
	var found []*Queue
	for _, matches := range matchers {
		if found = lists.Filter(a.scheduler.Queues(), func(q *Queue) bool { return matches(q, name) }); len(found) > 0 {
			break
		}
	}
	switch {
	case name == "":
		return place{reason: "the job has no namespace and no queue"}
	case len(found) == 0:
		return place{reason: fmt.Sprintf("the configuration has no queue %q", name)}
	case len(found) > 1:
		return place{reason: fmt.Sprintf("%q can mean %s or %s", name, found[0], found[1])}
	}
	return place{queue: found[0]}
}

func (a *Assignment) advise(from origin, mapped string) string {
	const maxListed = 20
	names := lists.Map(a.scheduler.Queues(), (*Queue).String)
	hint := yamlfile.Suggest(fold(from.String()), names)
	if mapped != "" {
		hint = yamlfile.Suggest(mapped, names)
	}
	if !strings.HasSuffix(hint, "?") && len(names) > maxListed {
		hint = "known: " + strings.Join(names[:maxListed], ", ") + " and more"
	}
	if mapped != "" {
		return "see --map (" + hint + ")"
	}
	key := from.String()
	if from.fromSlurm {
		key = from.namespace
	}
	return fmt.Sprintf("name its queue with --map %q (%s)", cmp.Or(key, "*")+"=QUEUE", hint)
}

// checkPriority returns why the configuration cannot give a job its priority, or "".
func (a *Assignment) checkPriority(priority string) string {
	if _, err := strconv.Atoi(priority); err == nil || priority == "" || slices.Contains(a.scheduler.PriorityClasses(), priority) {
		return ""
	}
	return fmt.Sprintf("the configuration has no priority class %q", priority)
}

// newResult returns a result in which nothing has happened. A job that cannot be submitted has its reason already.
func (a *Assignment) newResult() *Result {
	r := &Result{jobs: a.jobs, queues: a.scheduler.Queues(), outcomes: make([]outcome, len(a.jobs))}
	for i := range a.jobs {
		found := a.places[originOf(&a.jobs[i])]
		r.outcomes[i] = outcome{queue: found.queue, started: never, finished: never, reason: cmp.Or(found.reason, a.checkPriority(a.jobs[i].Priority))}
	}
	return r
}

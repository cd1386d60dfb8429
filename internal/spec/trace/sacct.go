package trace

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

const sacctAdvice = "run sacct --allusers --allocations --parsable2 --format=JobID,Account,Partition,Submit,Start,End,Elapsed,NNodes,AllocTRES"

// These fields of sacct hold a job's totals, where a table has each pod's requests.
const (
	tresField      = "total resources"
	totalCPUField  = "total CPUs"
	totalGRESField = "total GRES"
	reqMemField    = "requested memory"
)

// sacctFields has the columns of sacct that can hold each field. The first one that is present is used.
// Slurm's Priority is left out, because it is a score that grows while a job waits.
var sacctFields = map[string][]string{
	nameField: {"jobid", "jobidraw"}, namespaceField: {"account"}, queueField: {"partition"},
	submittedField: {"submit"}, startedField: {"start"}, finishedField: {"end"}, durationField: {"elapsedraw", "elapsed"},
	podsField: {"allocnodes", "nnodes", "reqnodes"}, tresField: {"alloctres", "reqtres"},
	totalCPUField: {"alloccpus", "ncpus", "reqcpus"}, totalGRESField: {"allocgres", "reqgres"}, reqMemField: {"reqmem"},
}

// isSacctHeader does not ignore the gaps in a name, so that a table with the column job_id is not taken for the output of sacct.
func isSacctHeader(cells []string) bool {
	has := func(names ...string) bool {
		return slices.ContainsFunc(cells, func(cell string) bool { return slices.Contains(names, strings.ToLower(cell)) })
	}
	return has(sacctFields[nameField]...) && has("partition", "elapsed", "elapsedraw", "alloctres", "reqtres", "nnodes", "ncpus", "alloccpus") && !has(submittedField)
}

// sacctField returns the field that a column holds, or "". cells is the whole header.
func sacctField(cell string, cells []string) string {
	for field, names := range sacctFields {
		for _, name := range names {
			if strings.EqualFold(cell, name) {
				return field
			}
			if slices.ContainsFunc(cells, func(other string) bool { return strings.EqualFold(other, name) }) {
				break
			}
		}
	}
	return ""
}

func (h *header) hasSacctResources() bool { return h.has(tresField) || h.has(totalCPUField) }

// sacctRecords is like csvRecords. sacct quotes nothing, so a quote in a job's name is an ordinary character.
func (t *table) sacctRecords() func() ([]string, int, error) {
	rest, number := t.body, 0
	return func() ([]string, int, error) {
		if len(rest) == 0 {
			return nil, 0, io.EOF
		}
		var line []byte
		line, rest, _ = bytes.Cut(rest, []byte("\n"))
		number++
		return strings.Split(string(line), "|"), number, nil
	}
}

// slurmTime returns zero for the words that sacct prints for a time that has not come.
func (r *row) slurmTime(field string) time.Time {
	if text := r.text(field); text == "Unknown" || text == "None" {
		return time.Time{}
	}
	return r.time(field)
}

func (r *row) addSlurmJob() error {
	if strings.Contains(r.text(nameField), ".") && strings.HasPrefix(strings.ToLower(r.columns[nameField].header), "jobid") {
		r.notes.add(r.at, "These rows are steps of a job, and not jobs of their own")
		return nil
	}
	r.require(nameField)
	r.require(submittedField)
	e := entry{progress: ended, Job: Job{
		At: r.at, Name: r.name(nameField), Namespace: r.sharedName(namespaceField), Queue: r.sharedName(queueField), FromSlurm: true,
		Submitted: r.time(submittedField), Started: r.slurmTime(startedField),
	}}
	finished := r.slurmTime(finishedField)
	if text := r.text(durationField); text != "" {
		if twoPartClock.MatchString(text) {
			text = "0:" + text
		}
		var err error
		e.Duration, err = parseDuration(text, "", &r.numbers)
		r.check(durationField, err)
	} else if !finished.IsZero() && !e.Started.IsZero() {
		e.Duration = finished.Sub(e.Started)
	}
	switch {
	// For a job that was cancelled while it waited, older releases print the time of that as its start, and no resources.
	case r.has(startedField) && e.Started.IsZero(), e.Duration == 0 && (finished.IsZero() || r.has(tresField) && r.text(tresField) == ""):
		e.progress, e.Shape = notStarted, &Shape{Pods: 1}
	case r.has(finishedField) && finished.IsZero():
		e.progress, e.Shape = running, r.slurmShape()
	default:
		e.Shape = r.slurmShape()
	}
	if e.Started.Before(e.Submitted) {
		// This happens when the clocks go back, and when a job is requeued.
		e.Started = time.Time{}
	}
	if r.err != nil {
		return r.err
	}
	return r.add(e)
}

// slurmShape returns a pod for each of the job's nodes.
func (r *row) slurmShape() *Shape {
	total, nodes := capacity.Amounts{}, int64(1)
	if text := r.text(podsField); text != "" {
		nodes = r.slurmAmount(podsField, text)
	}
	if text := r.text(totalCPUField); text != "" {
		total[corev1.ResourceCPU] = 1000 * r.slurmAmount(totalCPUField, text)
	}
	if r.text(tresField) == "" {
		r.addOlderFields(total, nodes)
	}
	var typedGPUs int64
	for item := range strings.SplitSeq(r.text(tresField), ",") {
		switch name, amount, _ := strings.Cut(item, "="); {
		case name == "node":
			nodes = r.slurmAmount(tresField, amount)
		case name == "cpu":
			total[corev1.ResourceCPU] = 1000 * r.slurmAmount(tresField, amount)
		case name == "mem":
			total[corev1.ResourceMemory] = r.slurmMemory(tresField, amount)
		case name == "gres/gpu":
			total[GPU] = r.slurmAmount(tresField, amount)
		case strings.HasPrefix(name, "gres/gpu:"):
			typedGPUs += r.slurmAmount(tresField, amount)
		case strings.HasPrefix(name, "gres/") && !strings.HasPrefix(name, "gres/gpu"), strings.HasPrefix(name, "license/"):
			r.notes.add(r.at, "These jobs ask for licenses or for generic resources other than GPUs, which the replay does not use")
		}
	}
	// Slurm lists the GPUs by their type, by their sum, or both.
	total[GPU] = max(total[GPU], typedGPUs)
	shape := Shape{Priority: r.priority()}
	if shape.Pods, shape.Requests = spread(total, max(nodes, 1)); shape.Pods != max(nodes, 1) {
		r.notes.add(r.at, unequalPods)
	}
	return r.shapes.intern(r.Columns.leaveOutOf(shape))
}

var gpusInGRES = regexp.MustCompile(`\bgpu(?::[^:,]+)?:(\d+)`)

// addOlderFields reads the memory and the GPUs of a job without TRES. Those fields have the amounts for each node or CPU.
func (r *row) addOlderFields(total capacity.Amounts, nodes int64) {
	if text := r.text(reqMemField); text != "" {
		times := map[byte]int64{'n': nodes, 'c': total[corev1.ResourceCPU] / 1000}[text[len(text)-1]]
		total[corev1.ResourceMemory] = r.slurmMemory(reqMemField, strings.TrimRight(text, "nc?")) * max(times, 1)
	}
	for _, match := range gpusInGRES.FindAllStringSubmatch(r.text(totalGRESField), -1) {
		count := r.slurmAmount(totalGRESField, match[1])
		if strings.EqualFold(r.columns[totalGRESField].header, "reqgres") {
			count *= nodes
		}
		total[GPU] += count
	}
}

// slurmAmount reads a number, in which K, M, G and T are powers of 1024.
func (r *row) slurmAmount(field, text string) int64 {
	value, unit, err := r.numbers.parse(text)
	if unit != "" {
		unit += "i"
	}
	size, isKnown := unitOf(corev1.ResourceMemory, unit)
	if err == nil && (!isKnown || value < 0 || value*size > 16*maxAmount) {
		err = errors.New("an amount is not one that Slurm prints")
	}
	r.check(field, err)
	return int64(value * size)
}

// slurmMemory reads an amount of memory, which is in MiB if it has no unit.
func (r *row) slurmMemory(field, text string) int64 {
	if strings.Trim(text, "0123456789.") == "" {
		text += "M"
	}
	return r.slurmAmount(field, text)
}

// Package trace reads the jobs that a replay plays: from tables, from dumps of Kueue's Workloads, and from the output of Slurm's sacct.
package trace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Limits on a trace.
const (
	MaxJobs = 2_000_000
	// MaxBytes applies to each file.
	MaxBytes = 1 << 30
	// MaxPods applies to each job.
	MaxPods = 10_000
	// MaxSpan limits a job's duration, and the time from the first submission to the last. The certificate of Kueue's webhooks lasts twice as long.
	MaxSpan = 5 * 365 * 24 * time.Hour
)

// GPU is the resource of the column gpu. It stands for UsualGPU, unless a job's queue has only the GPUs of another vendor.
const (
	GPU      corev1.ResourceName = "gpu"
	UsualGPU corev1.ResourceName = "nvidia.com/gpu"
)

// Job is one job of a trace.
type Job struct {
	At yamlfile.Pos
	// Namespace or Queue may be empty. For Slurm they are the account and the partition.
	Name, Namespace, Queue string
	Submitted              time.Time
	// Started is when the job really started. It is zero if the trace does not say.
	Started  time.Time
	Duration time.Duration
	// Shape is shared by all jobs that ask for the same, and must not be modified.
	*Shape
	// FromSlurm is set if Queue is a partition, which need not have a counterpart among the queues.
	FromSlurm bool
}

// Trace holds the jobs of one or more files.
type Trace struct {
	// Jobs are in the order of their submission. Jobs with the same time keep the order of the files.
	Jobs []Job
	// Notes name all that was left out or assumed.
	Notes []string
}

// Options say how to read the files.
type Options struct {
	// Columns has the header for a field, where that is not the field's own name. An empty header leaves the field out.
	Columns Columns
	// Dates says how to read a date such as 01/02/2026, if no other date in the file shows it.
	Dates DateOrder
	// Zone is the time zone of times that name none. If it is nil, they are in UTC, and must not be mixed with times that name one.
	Zone *time.Location
}

// reader holds the state of one call of Read.
type reader struct {
	Options
	merger
	shapes shapes
	notes  notes
	// usedColumns has the fields of Options.Columns whose header was found.
	usedColumns map[string]bool
	// withZone and withoutZone are the first times of each sort.
	withZone, withoutZone yamlfile.Pos
}

// Read reads and merges files. A job that is in several of them counts once.
func Read(paths []string, options Options) (*Trace, error) {
	r := &reader{Options: options, shapes: shapes{}, usedColumns: map[string]bool{}}
	for _, path := range paths {
		data, err := readFile(path)
		if err != nil {
			return nil, err
		}
		if text := bytes.TrimSpace(data); bytes.HasPrefix(text, []byte("{")) {
			err = r.readWorkloads(path, data)
		} else {
			err = r.readTable(path, data)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := errors.Join(r.Columns.checkUsed(r.usedColumns), r.checkZones()); err != nil {
		return nil, err
	}
	jobs := r.jobs(&r.notes)
	if len(jobs) == 0 {
		return nil, errors.New(strings.Join(append([]string{"there is no job to play in " + strings.Join(paths, ", ")}, r.notes.texts()...), "\n"))
	}
	if first, last := jobs[0], jobs[len(jobs)-1]; last.Submitted.Sub(first.Submitted) > MaxSpan {
		return nil, last.At.Errorf("this job was submitted in %d and the one at %s in %d, which is past the limit of 5 years", last.Submitted.Year(), first.At, first.Submitted.Year())
	}
	return &Trace{Jobs: jobs, Notes: r.notes.texts()}, nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tooLarge := fmt.Errorf("%s: the file is larger than the limit of %d GiB", path, MaxBytes>>30)
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; a trace is a file, and the queues follow --queues", path)
	} else if err == nil && info.Size() > MaxBytes {
		return nil, tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxBytes+1))
	if len(data) > MaxBytes {
		return nil, tooLarge
	}
	return data, err
}

// checkZones refuses a mix of times with and without a zone, because a wrong guess would shift some jobs by hours.
func (r *reader) checkZones() error {
	if r.Zone != nil || r.withZone.File == "" || r.withoutZone.File == "" {
		return nil
	}
	return r.withoutZone.Errorf("this time has no time zone, but the one at %s has; give its zone, as in --timezone=Europe/Paris or --timezone=UTC", r.withZone)
}

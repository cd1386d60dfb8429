package replay

import (
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/trace"
)

// sizes returns the distribution of waits for sizes that double from one range to the next.
func (r *Result) sizes() []report.SizeFigures {
	unit, sizeOf := r.sizeUnit()
	ranges, waits := map[int]*report.SizeFigures{}, map[int][]time.Duration{}
	for job, o := range r.outcomes {
		// The ranges are 0, 1, 2, 3 to 4, 5 to 8 and so on.
		index := 0
		if size := sizeOf(r.jobs[job].Shape); size > 0 {
			index = 1 + bits.Len64(uint64(size-1))
		}
		if ranges[index] == nil {
			ranges[index] = &report.SizeFigures{Size: rangeName(index, unit), Counts: make([]int, len(report.WaitClasses)+2)}
		}
		class := len(report.WaitClasses) + 1
		if o.started != never {
			waits[index] = append(waits[index], r.since(job, o.started))
			class, _ = slices.BinarySearch(report.WaitClasses, r.since(job, o.started))
		}
		ranges[index].Jobs++
		ranges[index].Counts[class]++
	}
	sizes := []report.SizeFigures{}
	for _, index := range slices.Sorted(maps.Keys(ranges)) {
		ranges[index].Wait = waitsOf(waits[index])
		sizes = append(sizes, *ranges[index])
	}
	return sizes
}

// sizeUnit chooses what a job's size is counted in: GPUs if any job has some, or else CPUs, or else pods.
func (r *Result) sizeUnit() (name string, sizeOf func(*trace.Shape) int64) {
	cpusOf := func(shape *trace.Shape) int64 { return (shape.Requests[corev1.ResourceCPU]*shape.Pods + 999) / 1000 }
	switch {
	case slices.ContainsFunc(r.jobs, func(job trace.Job) bool { return gpusOf(job.Shape) > 0 }):
		return "GPU", gpusOf
	case slices.ContainsFunc(r.jobs, func(job trace.Job) bool { return cpusOf(job.Shape) > 0 }):
		return "CPU", cpusOf
	}
	return "pod", func(shape *trace.Shape) int64 { return shape.Pods }
}

func rangeName(index int, unit string) string {
	switch index {
	case 0:
		return "no " + unit
	case 1:
		return "1 " + unit
	case 2:
		return "2 " + unit + "s"
	}
	return fmt.Sprintf("%d to %d %ss", 1<<(index-2)+1, 1<<(index-1), unit)
}

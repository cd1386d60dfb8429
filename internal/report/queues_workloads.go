package report

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"strings"
	"unicode"
)

// WorkloadVerdict says whether a workload among the files will run.
type WorkloadVerdict struct {
	Kind string `json:"kind"`
	// Namespace is empty if the file names none.
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// At is where the workload begins.
	At      string `json:"at"`
	Verdict string `json:"verdict"`
	// Reason also has what was assumed.
	Reason string `json:"reason,omitempty" redact:"true"`
	Failed bool   `json:"failed,omitempty"`
}

var workloadHeadings = []string{"Workload", "File", "Verdict", "Why"}

// WorkloadHeadings returns the column headings for WorkloadVerdict.Cells.
func (*Queues) WorkloadHeadings() []string { return workloadHeadings }

// Cells returns the verdict as the cells of a table. No cell has a line break or another control character.
func (w WorkloadVerdict) Cells() []string {
	cells := []string{w.Kind + " " + path.Join(w.Namespace, w.Name), w.At, w.Verdict, w.Reason}
	for i, cell := range cells {
		cells[i] = strings.Join(strings.FieldsFunc(cell, unicode.IsControl), " ")
	}
	return cells
}

func (q *Queues) printWorkloads(out io.Writer) {
	if len(q.Workloads) == 0 {
		return
	}
	fmt.Fprintln(out)
	printTable(out, workloadHeadings, mapped(q.Workloads, func(w WorkloadVerdict) []string {
		w.Reason = cmp.Or(w.Reason, "-")
		return w.Cells()
	}))
}

func (q *Queues) markdownWorkloads() string {
	if len(q.Workloads) == 0 {
		return ""
	}
	return "\n### Workloads\n\n" + markdownTable(workloadHeadings, workloadRows(q.Workloads))
}

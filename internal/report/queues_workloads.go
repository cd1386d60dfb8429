package report

import (
	"fmt"
	"io"
	"path"
	"strings"
	"text/tabwriter"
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
	Reason string `json:"reason,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

var workloadHeadings = []string{"Workload", "File", "Verdict", "Why"}

// WorkloadHeadings returns those of the table of workloads.
func (*Queues) WorkloadHeadings() []string { return workloadHeadings }

// Cells returns the verdict as a table has it. No cell has a line break or another control character.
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
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\n"+strings.ToUpper(strings.Join(workloadHeadings, "\t")))
	for _, w := range q.Workloads {
		cells := w.Cells()
		if w.Reason == "" {
			cells[len(cells)-1] = "-"
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush()
}

func (q *Queues) markdownWorkloads() string {
	if len(q.Workloads) == 0 {
		return ""
	}
	var rows [][]string
	for _, w := range q.Workloads {
		rows = append(rows, mapped(w.Cells(), inline))
	}
	return "\n### Workloads\n\n" + markdownTable(workloadHeadings, rows)
}

package report

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	corev1 "k8s.io/api/core/v1"
)

// Queues holds the measurements and findings of the check command.
type Queues struct {
	// Scheduler is the name of the scheduler that was measured.
	Scheduler string `json:"scheduler"`
	// KeyHeadings head the columns that identify a row: the queue and, for a scheduler that has them, its pool of quota and the flavor.
	KeyHeadings []string `json:"keyHeadings"`
	// TreeHeading is the title of Trees.
	TreeHeading string     `json:"treeHeading,omitempty"`
	Rows        []QueueRow `json:"rows"`
	// Workloads has a verdict for each workload among the files.
	Workloads []WorkloadVerdict `json:"workloads,omitempty"`
	// Trees has each queue, or group of queues, that has no parent.
	Trees    []QueueTree `json:"trees,omitempty"`
	Problems []Finding   `json:"problems,omitempty"`
	Warnings []Finding   `json:"warnings,omitempty"`
	// Accepted are the findings that a profile accepts. They are not among the problems and warnings.
	Accepted []Accepted `json:"accepted,omitempty"`
}

// QueueRow holds the measured quota of one queue for one flavor. Where a queue has its own quota, ClusterQueue repeats its name, and there is no flavor.
type QueueRow struct {
	Namespace  string `json:"namespace"`
	LocalQueue string `json:"localQueue"`
	// StandIn is set if the files have no such queue, and the check has generated a placeholder.
	StandIn       bool    `json:"standIn,omitempty"`
	ClusterQueue  string  `json:"clusterQueue"`
	Flavor        string  `json:"flavor"`
	Runs          string  `json:"runs"`
	Guaranteed    string  `json:"guaranteed"`
	WithBorrowing string  `json:"withBorrowing"`
	AllWant       string  `json:"allWant"`
	TakesBack     string  `json:"takesBack"`
	Failed        bool    `json:"failed,omitempty"`
	Amounts       Amounts `json:"amounts"`
}

// Amounts are a row's cells as numbers: CPU in cores, memory and storage in bytes, and devices by their count. What was not measured is left out.
type Amounts struct {
	Nominal       map[corev1.ResourceName]float64 `json:"nominal,omitempty"`
	Guaranteed    map[corev1.ResourceName]float64 `json:"guaranteed,omitempty"`
	WithBorrowing map[corev1.ResourceName]float64 `json:"withBorrowing,omitempty"`
	AllWant       map[corev1.ResourceName]float64 `json:"allWant,omitempty"`
	// NoLimit names the resources whose quota is too large to limit anything.
	NoLimit []corev1.ResourceName `json:"noLimit,omitempty"`
}

// QueueTree is a queue, or a group of queues.
type QueueTree struct {
	Name     string      `json:"name"`
	Kind     string      `json:"kind"`
	Shares   []Share     `json:"shares,omitempty"`
	Children []QueueTree `json:"children,omitempty"`
}

// Share is a queue's part of one resource of its tree.
type Share struct {
	Flavor   string `json:"flavor"`
	Resource string `json:"resource"`
	Text     string `json:"text"`
	// Guaranteed and Borrowed are in percent of the tree's whole quota.
	Guaranteed float64 `json:"guaranteed"`
	Borrowed   float64 `json:"borrowed"`
}

// Finding is a problem or a warning, with its file and line.
type Finding struct {
	// ID is the name by which a profile accepts the finding. It is empty if the finding cannot be accepted.
	ID   string `json:"id,omitempty"`
	At   string `json:"at" redact:"true"`
	Text string `json:"text" redact:"true"`
}

func (f Finding) String() string {
	if f.ID == "" {
		return f.At + ": " + f.Text
	}
	return fmt.Sprintf("%s: %s\n  id: %s", f.At, f.Text, f.ID)
}

// Accepted is a finding, and the reason for which a profile accepts it.
type Accepted struct {
	Finding
	Reason string `json:"reason" redact:"true"`
}

func (a Accepted) String() string {
	return fmt.Sprintf("%s\n  accepted because: %s", a.Finding, a.Reason)
}

var measuredHeadings = []string{"Runs", "Guaranteed", "With borrowing", "When all want", "Takes back"}

// Cells returns the row as the cells of a table.
func (r QueueRow) Cells() []string {
	name := path.Join(r.Namespace, r.LocalQueue)
	if r.StandIn {
		name += " (stand-in)"
	}
	if r.Flavor == "" {
		return append([]string{name}, r.measured()...)
	}
	return append([]string{name, r.ClusterQueue, r.Flavor}, r.measured()...)
}

func (r QueueRow) measured() []string {
	return []string{r.Runs, r.Guaranteed, r.WithBorrowing, r.AllWant, r.TakesBack}
}

// Headings returns the column headings for Cells.
func (q *Queues) Headings() []string { return slices.Concat(q.KeyHeadings, measuredHeadings) }

func printTable(out io.Writer, headings []string, rows [][]string) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.ToUpper(strings.Join(headings, "\t")))
	for _, cells := range rows {
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush()
}

// Print writes the table for a terminal, then the warnings, and the problems last.
func (q *Queues) Print(out io.Writer) {
	if len(q.Rows) > 0 {
		printTable(out, q.Headings(), mapped(q.Rows, QueueRow.Cells))
	}
	if len(q.Workloads) > 0 {
		fmt.Fprintln(out)
		printTable(out, workloadHeadings, mapped(q.Workloads, func(w WorkloadVerdict) []string {
			w.Reason = cmp.Or(w.Reason, "-")
			return w.Cells()
		}))
	}
	for _, accepted := range q.Accepted {
		fmt.Fprintf(out, "\naccepted: %s\n", accepted)
	}
	for _, warning := range q.Warnings {
		fmt.Fprintf(out, "\nwarning: %s\n", warning)
	}
	for _, problem := range q.Problems {
		fmt.Fprintf(out, "\nFAILED %s\n", problem)
	}
}

// WorkloadVerdict says whether a workload among the files will run.
type WorkloadVerdict struct {
	Kind string `json:"kind"`
	// Namespace is empty if the file names none.
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// At is the position in the files at which the workload begins.
	At      string `json:"at"`
	Verdict string `json:"verdict"`
	// Reason explains the verdict, including any assumptions.
	Reason string `json:"reason,omitempty" redact:"true"`
	Failed bool   `json:"failed,omitempty"`
}

var workloadHeadings = []string{"Workload", "File", "Verdict", "Why"}

// WorkloadHeadings returns the column headings for WorkloadVerdict.Cells.
func (*Queues) WorkloadHeadings() []string { return workloadHeadings }

// Cells returns the verdict as the cells of a table. No cell has a line break or another control character.
func (w WorkloadVerdict) Cells() []string {
	return printable([]string{w.Kind + " " + path.Join(w.Namespace, w.Name), w.At, w.Verdict, w.Reason})
}

// printable replaces the control characters in cells by spaces, so that a user's text can neither break a row nor move a terminal's cursor.
func printable(cells []string) []string {
	return mapped(cells, func(cell string) string { return strings.Join(strings.FieldsFunc(cell, unicode.IsControl), " ") })
}

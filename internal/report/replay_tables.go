package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// table is one of a replay's tables. The terminal, Markdown and HTML all show the same ones.
type table struct {
	Title    string
	Headings []string
	Rows     [][]string
}

// Tables returns the tables that have rows.
func (r *Replay) Tables() []table { //nolint:revive // Only the template calls it from outside.
	tables := []table{r.changesTable(), r.waitsTable(), r.useTable(), r.recordedTable(), r.stuckTable()}
	for i := range tables {
		tables[i].Rows = mapped(tables[i].Rows, printable)
	}
	return slices.DeleteFunc(tables, func(t table) bool { return len(t.Rows) == 0 })
}

// Print writes the tables for a terminal, and then the requirements.
func (r *Replay) Print(out io.Writer) {
	for i, t := range r.Tables() {
		if i > 0 {
			fmt.Fprintln(out)
		}
		printTable(out, t.Headings, t.Rows)
	}
	for _, requirement := range r.Requirements {
		fmt.Fprintf(out, "\n%s\n", requirement)
	}
}

func (r Requirement) String() string {
	if r.Failure == "" {
		return "holds: " + r.Expression
	}
	return "FAILED " + r.Expression + "\n  " + r.Failure
}

// withTotal returns the queues that have jobs, and then the total if there are several.
func (f *Figures) withTotal() []QueueFigures {
	queues := slices.DeleteFunc(slices.Clone(f.Queues), func(q QueueFigures) bool { return q.Jobs == 0 })
	if len(queues) > 1 {
		return append(queues, f.Total)
	}
	return queues
}

func (r *Replay) waitsTable() table {
	t := table{Title: "Waits", Headings: []string{
		r.Queue, "Jobs", "Never started", "Mean wait", "For quota", "For nodes", "Median", "95%", "Longest", "Preemptions", "GPU hours lost",
	}}
	for _, q := range r.withTotal() {
		t.Rows = append(t.Rows, []string{
			q.Name, strconv.Itoa(q.Jobs), strconv.Itoa(q.NeverStarted), q.Wait.mean(), q.QuotaWait.mean(), q.NodeWait.mean(),
			q.Wait.median(), q.Wait.p95(), q.Wait.longest(), strconv.Itoa(q.Preemptions), roughly(q.LostGPUHours),
		})
	}
	return t
}

func (r *Replay) useTable() table {
	t := table{Title: "Use of quota", Headings: []string{r.Pool, "Flavor", "Resource", "Quota", "Mean use", "Peak", "Most borrowed", "Borrowed × hours"}}
	for _, q := range r.ClusterQueues {
		for _, use := range q.Use {
			text := func(amount float64) string { return amountText(use.Resource, amount) }
			mean := text(use.Mean)
			if use.Quota > 0 {
				mean += fmt.Sprintf(" (%.0f%%)", 100*use.Mean/use.Quota)
			}
			t.Rows = append(t.Rows, []string{q.Name, cmp.Or(use.Flavor, "-"), use.Resource, text(use.Quota), mean, text(use.Peak), text(use.PeakBorrowed), text(use.BorrowedHours)})
		}
	}
	return t
}

// recordedTable uses the old configuration if there is one, since that is the one on which the trace was recorded.
func (r *Replay) recordedTable() table {
	figures, t := &r.Figures, table{Title: "The replay beside the real starts", Headings: []string{
		r.Queue, "Jobs with a real start", "Real mean wait", "Replayed", "Real 95%", "Replayed", "Median difference", "95% difference",
	}}
	if r.Old != nil {
		figures, t.Title = r.Old, "The replay of the old configuration beside the real starts"
	}
	for _, q := range figures.withTotal() {
		if each := q.Recorded; each != nil {
			t.Rows = append(t.Rows, []string{
				q.Name, strconv.Itoa(each.Jobs), each.Real.mean(), each.Replayed.mean(), each.Real.p95(), each.Replayed.p95(), each.Difference.median(), each.Difference.p95(),
			})
		}
	}
	return t
}

func (r *Replay) stuckTable() table {
	const maxReasons = 5
	t := table{Title: "Jobs that are left", Headings: []string{r.Queue, "Jobs", "Such as", "Why"}}
	for _, q := range r.Queues {
		for _, stuck := range q.Stuck[:min(len(q.Stuck), maxReasons)] {
			count := fmt.Sprintf("%d never started", stuck.Jobs)
			if stuck.Started {
				count = fmt.Sprintf("%d never finished", stuck.Jobs)
			}
			t.Rows = append(t.Rows, []string{q.Name, count, stuck.Examples[0], stuck.Reason})
		}
		if more := len(q.Stuck) - maxReasons; more > 0 {
			t.Rows = append(t.Rows, []string{q.Name, "others", "-", fmt.Sprintf("report.json has %d more reasons", more)})
		}
	}
	return t
}

func (r *Replay) changesTable() table {
	t := table{Title: "Who gains and who loses", Headings: []string{
		r.Queue, "Effect", "Jobs", "Start sooner", "Start later", "Mean wait", "95%", "Mean time to finish", "Never finish", "Preemptions", "GPU hours lost",
	}}
	for _, c := range r.Changes {
		change := func(text func(ChangedSide) string) string {
			if old := text(c.Old); old != text(c.New) {
				return old + " → " + text(c.New)
			}
			return text(c.New)
		}
		t.Rows = append(t.Rows, []string{
			c.Name, string(c.Effect), strconv.Itoa(c.Jobs), strconv.Itoa(c.Sooner), strconv.Itoa(c.Later),
			change(func(s ChangedSide) string { return s.Wait.mean() }), change(func(s ChangedSide) string { return s.Wait.p95() }),
			change(func(s ChangedSide) string { return s.Turnaround.mean() }), change(func(s ChangedSide) string { return strconv.Itoa(s.Stuck) }),
			change(func(s ChangedSide) string { return strconv.Itoa(s.Preemptions) }), change(func(s ChangedSide) string { return roughly(s.LostGPUHours) }),
		})
	}
	return t
}

func (w *Waits) mean() string    { return w.text(func() float64 { return w.Mean }) }
func (w *Waits) median() string  { return w.text(func() float64 { return w.Median }) }
func (w *Waits) p95() string     { return w.text(func() float64 { return w.P95 }) }
func (w *Waits) longest() string { return w.text(func() float64 { return w.Longest }) }

func (w *Waits) text(seconds func() float64) string {
	if w == nil {
		return "-"
	}
	return lengthText(time.Duration(seconds() * float64(time.Second)))
}

// lengthText writes a duration in its two largest units, as in 3h51m.
func lengthText(length time.Duration) string {
	const day = 24 * time.Hour
	two := func(large, small time.Duration, largeName, smallName string) string {
		rounded := length.Round(small)
		if rounded%large == 0 {
			return fmt.Sprintf("%d%s", rounded/large, largeName)
		}
		return fmt.Sprintf("%d%s%02d%s", rounded/large, largeName, rounded%large/small, smallName)
	}
	switch {
	case length.Round(time.Second) < time.Minute:
		return fmt.Sprintf("%.0fs", length.Round(time.Second).Seconds())
	case length.Round(time.Second) < time.Hour:
		return two(time.Minute, time.Second, "m", "s")
	case length.Round(time.Minute) < 2*day:
		return two(time.Hour, time.Minute, "h", "m")
	}
	return two(day, time.Hour, "d", "h")
}

// roughly writes a number with a precision that suits its size.
func roughly(number float64) string {
	scale := 1.0
	switch {
	case number < 1:
		scale = 100
	case number < 100:
		scale = 10
	}
	return strconv.FormatFloat(math.Round(number*scale)/scale, 'f', -1, 64)
}

func amountText(resource string, amount float64) string {
	unit := ""
	if capacity.IsBytes(corev1.ResourceName(resource)) {
		for _, larger := range []string{"Ki", "Mi", "Gi", "Ti", "Pi"} {
			if amount >= 1024 {
				amount, unit = amount/1024, larger
			}
		}
	}
	return roughly(amount) + unit
}

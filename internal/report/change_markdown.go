package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

func findingsSection(heading string, findings []Finding) section {
	findings = mapped(findings, func(f Finding) Finding { return Finding{ID: f.ID, At: f.At, Text: shorten(f.Text, 2000)} })
	return section{len(findings), func(n int) string { return cmp.Or(markdownFindings(heading, findings[:n]), "\n### "+heading+"\n") }}
}

// Comment describes the report's change in Markdown, for a pull request.
func (r Report) Comment() string {
	c, q := r.Change, r.Queues
	fixed := "Problems that are gone"
	if !c.Compared {
		fixed = "Problems of the old configuration"
	}
	sections := []section{
		paragraphs(slices.Concat(c.Gaps, c.headline(q.Scheduler), c.Assumptions)),
		tableSection("### Measured differences", q.Headings(), mapped(c.Rows, changedRow), ""),
		tableSection("### Workloads whose verdict differs", []string{"Workload", "Verdict", "Reason"}, mapped(c.Workloads, changedWorkload), ""),
		tableSection("### Changes that no column measures\n\nA row may show part of their effect, or none of it. Review them yourself.",
			[]string{"Object", "Field", "Old", "New", "Where"}, mapped(c.Fields, changedField), ""),
		tableSection("### Not compared in full\n\nThese rows lack a measurement on both sides, so they cannot show a difference.", q.Headings(), plainRows(c.Unmeasured), ""),
		tableSection("### Workloads that were not compared", workloadHeadings, workloadRows(c.UnmeasuredWorkloads), ""),
		findingsSection("Problems", q.Problems), findingsSection(fixed, c.OldProblems), findingsSection("Warnings", q.Warnings),
		findingsSection("Accepted findings", q.acceptedFindings()),
		tableSection("<details><summary>All queues after the change</summary>", q.Headings(), plainRows(q.Rows), "\n</details>\n"),
		tableSection("<details><summary>All workloads after the change</summary>", workloadHeadings, workloadRows(q.Workloads), "\n</details>\n"),
		paragraphs(r.Notices),
	}
	return comment(fmt.Sprintf("## Seatrial check: %s\n", r.Outcome()), sections)
}

// headline sums up the change.
func (c *Change) headline(scheduler string) []string {
	var sentences []string
	if c.OldRelease != c.NewRelease {
		sentences = append(sentences, fmt.Sprintf("%s %s (old) is compared with %[1]s %[3]s (new). Releases can differ in ways that no column measures.", scheduler, c.OldRelease, c.NewRelease))
	}
	switch {
	case c.IsEmpty():
		sentences = append(sentences, "Nothing changes. The objects that were read mean the same as before, and no measurement differs.")
	case !c.Compared || len(c.Rows)+len(c.Workloads) > 0:
	case len(c.Fields) > 0:
		sentences = append(sentences, "The configuration changes in ways that the table does not show, so teams may get more or less than before.")
	default:
		sentences = append(sentences, "No measured cell differs.")
	}
	return sentences
}

// cells converts both sides to one row of a table, and marks the cells that differ.
func (p pair[T]) cells(of func(T) []string) []string {
	switch {
	case p.Old == nil:
		cells := marked(of(*p.New), "")
		cells[0] += " (new)"
		return cells
	case p.New == nil:
		cells := marked(of(*p.Old), "~~")
		cells[0] += " (removed)"
		return cells
	}
	cells := marked(of(*p.New), "")
	for i, old := range marked(of(*p.Old), "") {
		if old != cells[i] {
			cells[i] = old + " → **" + cells[i] + "**"
		}
	}
	return cells
}

func changedRow(row RowChange) []string { return row.cells(QueueRow.Cells) }

func changedWorkload(workload WorkloadChange) []string {
	cells := workload.cells(func(w WorkloadVerdict) []string {
		return []string{w.Cells()[0], w.Verdict}
	})
	if workload.New == nil {
		return append(cells, "")
	}
	return append(cells, inline(shorten(workload.New.Reason, 1000)))
}

func workloadRows(verdicts []WorkloadVerdict) [][]string {
	return mapped(verdicts, func(w WorkloadVerdict) []string { return marked(w.Cells(), "") })
}

func changedField(f FieldChange) []string {
	const longest, context = 200, 40
	before, after := []rune(f.Old), []rune(f.New)
	// If the texts are long, drop most of their common prefix, so that the part that differs is shown.
	same := 0
	for same < min(len(before), len(after)) && before[same] == after[same] {
		same++
	}
	if max(len(before), len(after)) > longest && same > context {
		f.Old, f.New = "..."+string(before[same-context:]), "..."+string(after[same-context:])
	}
	cells := mapped([]string{f.Object, f.Field, f.Old, f.New, cmp.Or(f.At, f.OldAt)}, func(text string) string { return code(shorten(text, longest)) })
	switch {
	case f.Field != "":
		cells[2], cells[3] = cmp.Or(cells[2], "not set"), cmp.Or(cells[3], "not set")
	case f.At != "":
		cells[1] = "added"
	default:
		cells[1] = "removed"
	}
	return cells
}

// code formats a table cell as code, so that nothing in it is markup, a link or a mention.
func code(text string) string {
	if text == "" {
		return ""
	}
	text = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, strings.NewReplacer("|", `\|`, "\n", `\n`).Replace(text))
	fence := fenceFor(text, "`")
	if fence != "`" {
		text = " " + text + " "
	}
	return fence + text + fence
}

func shorten(text string, longest int) string {
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest]) + "... (cut)"
	}
	return text
}

package report

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
)

func (r Report) markdown() []byte {
	var page bytes.Buffer
	fmt.Fprintf(&page, "# Seatrial: %s\n\n", r.Verdict())
	for _, notice := range r.Notices {
		fmt.Fprintf(&page, "> **%s**\n\n", inline(notice))
	}
	fmt.Fprintf(&page, "%s, in %.0f s.\n\n", r.Totals(), r.Seconds)
	for _, c := range r.Clusters {
		fmt.Fprintf(&page, "- %s, Kubernetes %s, %s\n", inline(c.Name), inline(c.Kubernetes), c.Clock())
		for _, component := range c.Components {
			fmt.Fprintf(&page, "  - %s\n", inline(component.String()))
		}
	}
	for _, problem := range r.Errors {
		fmt.Fprintf(&page, "\n%s", block(problem))
	}
	if r.Queues != nil {
		return append(page.Bytes(), r.Queues.markdown()...)
	}
	if r.Replay != nil {
		return append(page.Bytes(), r.Replay.markdown()...)
	}
	page.WriteString("\n| Scenario | Result | Note |\n|---|---|---|\n")
	for _, s := range r.ByUrgency() {
		note := firstLine(s.Reason)
		for _, step := range s.SkippedSteps() {
			note += fmt.Sprintf(" Skipped %q: %s.", step.Name, step.Reason)
		}
		for _, step := range s.Steps {
			if len(step.Settings) > 0 {
				note += " " + step.Title() + "."
			}
		}
		fmt.Fprintf(&page, "| %s | %s | %s |\n", inline(s.Name), s.Status, inline(note))
	}
	if warnings := r.Warnings(); len(warnings) > 0 {
		page.WriteString("\n## Warnings\n\n")
		for _, warning := range warnings {
			fmt.Fprintf(&page, "- %s\n", inline(warning))
		}
	}
	for _, s := range r.ByUrgency() {
		if s.Status == Failed {
			fmt.Fprintf(&page, "\n## %s\n\n%s", inline(s.Name), block(s.Reason))
		}
	}
	return page.Bytes()
}

// markup matches the characters to escape: those of Markdown, and those that a CI page turns into links, mentions and formulas.
var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|#~&!$@:]")

func inline(text string) string {
	return markup.ReplaceAllString(strings.Join(strings.Fields(text), " "), `\$0`)
}

// block formats a text as a code block.
func block(text string) string {
	fence := fenceFor(text, "```")
	return fence + "text\n" + text + "\n" + fence + "\n"
}

// fenceFor adds backticks to a fence until the text cannot close it.
func fenceFor(text, fence string) string {
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence
}

func markdownTable(headings []string, rows [][]string) string {
	var table strings.Builder
	line := func(cells []string) { table.WriteString("| " + strings.Join(cells, " | ") + " |\n") }
	line(headings)
	table.WriteString(strings.Repeat("|---", len(headings)) + "|\n")
	for _, cells := range rows {
		line(cells)
	}
	return table.String()
}

// marked escapes each cell, and puts a mark such as ~~ on both sides of it.
func marked(cells []string, mark string) []string {
	return mapped(cells, func(cell string) string { return mark + inline(cell) + mark })
}

func plainRows(rows []QueueRow) [][]string {
	return mapped(rows, func(row QueueRow) []string { return marked(row.Cells(), "") })
}

func markdownFindings(heading string, findings []Finding) string {
	if len(findings) == 0 {
		return ""
	}
	return "\n### " + heading + "\n\n" + block(strings.Join(mapped(findings, Finding.String), "\n\n"))
}

// acceptedFindings returns the accepted findings, each with its reason appended to its text.
func (q *Queues) acceptedFindings() []Finding {
	return mapped(q.Accepted, func(a Accepted) Finding {
		a.Text += "\n  accepted because: " + a.Reason
		return a.Finding
	})
}

func (q *Queues) markdown() string {
	text := "\n" + markdownTable(q.Headings(), plainRows(q.Rows))
	if len(q.Workloads) > 0 {
		text += "\n### Workloads\n\n" + markdownTable(workloadHeadings, workloadRows(q.Workloads))
	}
	return text + markdownFindings("Problems", q.Problems) + markdownFindings("Warnings", q.Warnings) + markdownFindings("Accepted findings", q.acceptedFindings())
}

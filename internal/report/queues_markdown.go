package report

import (
	"fmt"
	"slices"
	"strings"
)

func markdownTable(rows [][]string) string {
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
	text := line(queueHeadings) + strings.Repeat("|---", len(queueHeadings)) + "|\n"
	for _, cells := range rows {
		text += line(cells)
	}
	return text
}

// marked returns a row's cells, each between two marks.
func marked(row QueueRow, mark string) (cells []string) {
	for _, cell := range row.Cells() {
		cells = append(cells, mark+inline(cell)+mark)
	}
	return cells
}

func (q *Queues) markdownTable() string {
	var rows [][]string
	for _, row := range q.Rows {
		rows = append(rows, marked(row, ""))
	}
	return markdownTable(rows)
}

func markdownFindings(heading string, findings []Finding) string {
	if len(findings) == 0 {
		return ""
	}
	var lines []string
	for _, finding := range findings {
		lines = append(lines, finding.String())
	}
	return "\n### " + heading + "\n\n" + block(strings.Join(lines, "\n\n"))
}

func (q *Queues) markdown() string {
	return "\n" + q.markdownTable() + q.markdownWorkloads() + markdownFindings("Problems", q.Problems) + markdownFindings("Warnings", q.Warnings)
}

// Change describes, for a pull request, what differs between an old check and this one.
func (r Report) Change(old *Queues) string {
	q := r.Queues
	text := fmt.Sprintf("## Seatrial check: %s\n\n", r.Verdict())
	changed := changedRows(old.Rows, q.Rows)
	switch {
	case len(q.Rows) == 0:
		text += "The new configuration could not be measured.\n"
	case len(changed) == 0:
		text += "No team gets more or less than before.\n"
	case len(old.Rows) == 0 && len(old.Problems) > 0:
		text += "The old configuration could not be measured.\n\n" + q.markdownTable()
	default:
		text += markdownTable(changed)
	}
	text += markdownFindings("Problems", q.Problems) + markdownFindings("Warnings", q.Warnings)
	if len(q.Rows) > 0 {
		text += "\n<details><summary>All queues after the change</summary>\n\n" + q.markdownTable() + "\n</details>\n"
	}
	for _, notice := range r.Notices {
		text += "\n" + inline(notice) + "\n"
	}
	return text
}

func changedRows(before, after []QueueRow) (changed [][]string) {
	find := func(rows []QueueRow, like QueueRow) int {
		return slices.IndexFunc(rows, func(row QueueRow) bool {
			return row.Namespace == like.Namespace && row.LocalQueue == like.LocalQueue && row.Flavor == like.Flavor
		})
	}
	for _, row := range after {
		cells := marked(row, "")
		i := find(before, row)
		if i < 0 {
			cells[0] += " (new)"
		} else {
			for column, old := range marked(before[i], "") {
				if old != cells[column] {
					cells[column] = old + " → **" + cells[column] + "**"
				}
			}
		}
		if !slices.Equal(cells, marked(row, "")) {
			changed = append(changed, cells)
		}
	}
	for _, row := range before {
		if find(after, row) < 0 {
			cells := marked(row, "~~")
			cells[0] += " (removed)"
			changed = append(changed, cells)
		}
	}
	return changed
}

package report

import "strings"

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

// marked returns cells as text, each between two marks.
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
	var lines []string
	for _, finding := range findings {
		lines = append(lines, finding.String())
	}
	return "\n### " + heading + "\n\n" + block(strings.Join(lines, "\n\n"))
}

// acceptedFindings has each reason in its finding's text.
func (q *Queues) acceptedFindings() []Finding {
	return mapped(q.Accepted, func(a Accepted) Finding {
		a.Text += "\n  accepted because: " + a.Reason
		return a.Finding
	})
}

func (q *Queues) markdown() string {
	return "\n" + markdownTable(queueHeadings, plainRows(q.Rows)) + q.markdownWorkloads() + markdownFindings("Problems", q.Problems) + markdownFindings("Warnings", q.Warnings) +
		markdownFindings("Accepted findings", q.acceptedFindings())
}

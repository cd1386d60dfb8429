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
		fmt.Fprintf(&page, "- %s, Kubernetes %s\n", inline(c.Name), inline(c.Kubernetes))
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

// Besides markup, this breaks up what a CI page would turn into links, mentions and formulas.
var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|#~&!$@:]")

func inline(text string) string {
	return markup.ReplaceAllString(strings.Join(strings.Fields(text), " "), `\$0`)
}

// block uses a fence that the text cannot close.
func block(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "text\n" + text + "\n" + fence + "\n"
}

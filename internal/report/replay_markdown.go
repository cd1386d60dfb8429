package report

import (
	"fmt"
	"slices"
	"strings"
)

// Headline sums up a replay: what was played, and who gains and loses.
func (r *Replay) Headline() []string {
	const layout = "2006-01-02 15:04"
	how := "as Jobs with pods"
	if r.QuotaOnly {
		how = "on quota alone, without pods"
	}
	sentences := []string{fmt.Sprintf("%d jobs were played %s, from %s to %s UTC.", r.Total.Jobs, how, r.From.UTC().Format(layout), r.To.UTC().Format(layout))}
	if r.OldScheduler != "" {
		sentences = append(sentences, fmt.Sprintf("%s (old) is compared with %s (new).", r.OldScheduler, r.Scheduler))
	}
	var effects []string
	for _, effect := range []struct {
		Effect
		heading string
	}{{Gains, "Gains"}, {Loses, "Loses"}, {Mixed, "Gains in some ways and loses in others"}} {
		var names []string
		for _, change := range r.Changes {
			if change.Effect == effect.Effect {
				names = append(names, change.Name)
			}
		}
		if len(names) > 0 {
			effects = append(effects, effect.heading+": "+strings.Join(names, ", ")+".")
		}
	}
	if len(r.Changes) > 0 && len(effects) == 0 {
		effects = []string{"On this trace, no queue's mean wait or mean time to finish changes by more than 1% or 5 seconds."}
	}
	if r.Old != nil && !r.QuotaOnly && (r.Total.waitsForNodes() || r.Old.Total.waitsForNodes()) {
		effects = append(effects, "Some jobs have waited for nodes. A scheduler chooses among equally good nodes at random, "+
			"so part of each difference can be chance. Play the comparison again to see how much.")
	}
	return append(sentences, effects...)
}

func (q QueueFigures) waitsForNodes() bool { return q.NodeWait != nil && q.NodeWait.Longest > 60 }

func (r *Replay) sections() []section {
	sections := []section{paragraphs(r.Headline())}
	if len(r.Requirements) > 0 {
		sections = append(sections, section{len(r.Requirements), func(n int) string {
			return "\n### Requirements\n\n" + block(strings.Join(mapped(r.Requirements[:n], Requirement.String), "\n"))
		}})
	}
	for i, t := range r.Tables() {
		before, after := "### "+t.Title, ""
		if i > 0 && len(r.Changes) > 0 {
			before, after = "<details><summary>"+t.Title+"</summary>", "\n</details>\n"
		}
		sections = append(sections, tableSection(before, t.Headings, mapped(t.Rows, func(cells []string) []string { return marked(cells, "") }), after))
	}
	return sections
}

func (r *Replay) markdown() string {
	return strings.Join(mapped(r.sections(), func(s section) string { return s.render(s.length) }), "")
}

// ReplayComment describes a replay in Markdown, for a pull request.
func (r Report) ReplayComment() string {
	return comment("## Seatrial replay: "+r.Outcome()+"\n", slices.Concat([]section{paragraphs(r.Errors)}, r.Replay.sections(), []section{paragraphs(r.Notices)}))
}

package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A plot is drawn in a box of this size, which the page stretches. Its labels are HTML, so that they keep their size on a narrow page.
const plotWidth, plotHeight = 1000, 100

// queuePlots are the plots of one queue. They share their time axis.
type queuePlots struct {
	Name, Kind string
	Plots      []plot
}

// plot shows one amount over time.
type plot struct {
	Title, Top, Class string
	// Area and OldLine are SVG paths. OldLine is empty unless there is an old configuration.
	Area, OldLine string
	// QuotaY is the height of the quota's line, or negative if there is none.
	QuotaY float64
}

// Axis returns the labels of the time axis, at its start, middle and end.
func (r *Replay) Axis() []string {
	layout := "2006-01-02 15:04"
	if r.span() < 10*time.Minute {
		layout = time.DateTime
	}
	return mapped([]time.Duration{0, r.span() / 2, r.span()}, func(offset time.Duration) string { return r.From.Add(offset).UTC().Format(layout) })
}

// span is the length of the time axis, which is the longer of both configurations' times.
func (r *Replay) span() time.Duration {
	return max(r.To.Sub(r.From), cmp.Or(r.Old, &r.Figures).To.Sub(r.From), time.Second)
}

// Plots returns the plots of each pool that has jobs. Where several queues share one, each gets its own too.
func (r *Replay) Plots() (all []queuePlots) { //nolint:revive // Only the template calls it from outside.
	old := cmp.Or(r.Old, &Figures{})
	for _, pool := range r.ClusterQueues {
		members := slices.DeleteFunc(slices.Clone(r.Queues), func(q QueueFigures) bool { return q.ClusterQueue != pool.Name || q.Jobs == 0 })
		if len(members) > 0 {
			all = append(all, queuePlots{pool.Name, r.Pool, r.plotsOf(pool, old.ClusterQueues)})
		}
		for _, member := range members {
			if len(members) > 1 {
				all = append(all, queuePlots{member.Name, r.Queue + " of " + pool.Name, r.plotsOf(member, old.Queues)})
			}
		}
	}
	return all
}

func (r *Replay) plotsOf(queue QueueFigures, oldQueues []QueueFigures) []plot {
	return mapped(queue.Series, func(series Series) plot {
		var old []float64
		for _, other := range oldQueues {
			if i := slices.IndexFunc(other.Series, func(s Series) bool { return s.Resource == series.Resource }); i >= 0 && other.Name == queue.Name {
				old = other.Series[i].Values
			}
		}
		top := slices.Max(slices.Concat(series.Values, old, []float64{1}))
		p := plot{Title: "jobs waiting", Class: "queued", QuotaY: -1}
		if series.Resource != "" {
			p.Title, p.Class = fmt.Sprintf("%s in use, of a quota of %s", series.Resource, amountText(series.Resource, series.Quota)), "used"
			// A quota that is far above the use would flatten the plot.
			if series.Quota <= 10*top {
				top = max(top, series.Quota)
				p.QuotaY = plotHeight * (1 - series.Quota/top)
			}
		}
		p.Top = amountText(series.Resource, top)
		p.Area = fmt.Sprintf("M0 %d%sV%dZ", plotHeight, r.steps(&r.Figures, series.Values, top), plotHeight)
		if old != nil {
			p.OldLine = fmt.Sprintf("M0 %d%s", plotHeight, r.steps(r.Old, old, top))
		}
		return p
	})
}

// steps returns the path of a staircase. It leaves out the corners between equal values.
func (r *Replay) steps(of *Figures, values []float64, top float64) string {
	var path strings.Builder
	width := plotWidth * of.To.Sub(of.From).Seconds() / r.span().Seconds() / float64(len(values))
	for i, value := range values {
		if i == 0 || value != values[i-1] {
			fmt.Fprintf(&path, "H%.1fV%.1f", float64(i)*width, plotHeight*(1-value/top))
		}
	}
	fmt.Fprintf(&path, "H%.1f", float64(len(values))*width)
	return path.String()
}

// WaitLabels names the classes of SizeFigures.Counts.
func (*Replay) WaitLabels() []string {
	labels := mapped(WaitClasses, func(end time.Duration) string { return "up to " + lengthText(end) })
	return append(labels, "longer", "not started")
}

// Shares returns the part of the jobs in each class of waits, in percent.
func (s SizeFigures) Shares() []float64 {
	return mapped(s.Counts, func(count int) float64 { return 100 * float64(count) / float64(s.Jobs) })
}

// Summary returns the text beside the bar of a size.
func (s SizeFigures) Summary() string {
	return fmt.Sprintf("%d jobs, median %s, 95%% %s", s.Jobs, s.Wait.median(), s.Wait.p95())
}

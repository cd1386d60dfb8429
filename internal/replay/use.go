package replay

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

// seriesLength is the number of steps in a chart, whatever the number of jobs.
const seriesLength = 250

// useOf returns how much of each resource a group has held, and the series for its charts.
func (r *Result) useOf(g *group) (uses []report.Use, series []report.Series) {
	resources := maps.Clone(g.pool.Quota)
	for _, s := range g.spans {
		for resource := range s.usage {
			resources[resource] += 0
		}
	}
	uses, quotas := []report.Use{}, map[corev1.ResourceName]float64{}
	for _, resource := range slices.SortedFunc(maps.Keys(resources), func(a, b Resource) int { return cmp.Or(cmp.Compare(a.Flavor, b.Flavor), cmp.Compare(a.Name, b.Name)) }) {
		use := report.Use{Flavor: resource.Flavor, Resource: string(resource.Name), Quota: inUnits(resource.Name, resources[resource])}
		r.sweep(g.spans, func(s *span) int64 { return s.usage[resource] }, func(from, to time.Duration, amount int64) {
			held, borrowed := inUnits(resource.Name, amount), inUnits(resource.Name, max(amount-resources[resource], 0))
			use.Hours, use.BorrowedHours = use.Hours+held*(to-from).Hours(), use.BorrowedHours+borrowed*(to-from).Hours()
			use.Peak, use.PeakBorrowed = max(use.Peak, held), max(use.PeakBorrowed, borrowed)
		})
		use.Mean, use.Hours, use.BorrowedHours = rounded(use.Hours/max(r.end, 1).Hours()), rounded(use.Hours), rounded(use.BorrowedHours)
		uses, quotas[resource.Name] = append(uses, use), quotas[resource.Name]+use.Quota
	}
	for _, name := range slices.Sorted(maps.Keys(quotas)) {
		values := r.seriesOf(g.spans, name, func(s *span) (amount int64) {
			for resource, held := range s.usage {
				if resource.Name == name {
					amount += held
				}
			}
			return amount
		})
		if slices.Max(values) > 0 {
			series = append(series, report.Series{Resource: string(name), Quota: quotas[name], Values: values})
		}
	}
	return uses, append(series, report.Series{Values: r.seriesOf(g.spans, "", func(s *span) int64 {
		if s.usage == nil {
			return 1
		}
		return 0
	})})
}

// inUnits converts an amount to the report's unit, which differs only for CPU.
func inUnits(name corev1.ResourceName, amount int64) float64 {
	if name == corev1.ResourceCPU {
		return float64(amount) / 1000
	}
	return float64(amount)
}

// sweep calls visit for each stretch of time up to the end in which the sum of the spans' amounts stays the same.
func (r *Result) sweep(spans []*span, amountOf func(*span) int64, visit func(from, to time.Duration, sum int64)) {
	type edge struct {
		at     time.Duration
		change int64
	}
	var edges []edge
	for _, s := range spans {
		if amount := amountOf(s); amount != 0 && s.from < min(s.to, r.end) {
			edges = append(edges, edge{s.from, amount}, edge{min(s.to, r.end), -amount})
		}
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Compare(a.at, b.at) })
	var sum int64
	for i, e := range edges {
		if sum += e.change; i+1 < len(edges) && edges[i+1].at > e.at {
			visit(e.at, edges[i+1].at, sum)
		}
	}
}

func (r *Result) seriesOf(spans []*span, name corev1.ResourceName, amountOf func(*span) int64) []float64 {
	values, step := make([]float64, seriesLength), r.end/seriesLength+1
	r.sweep(spans, amountOf, func(from, to time.Duration, sum int64) {
		for i := from / step; i*step < to; i++ {
			values[i] += inUnits(name, sum) * float64(min(to, (i+1)*step)-max(from, i*step)) / float64(step)
		}
	})
	for i, value := range values {
		values[i] = rounded(value)
	}
	return values
}

package checker

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/check/probe"
	"github.com/seatrial-k8s/seatrial/internal/check/quote"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/volcano"
)

// row is a queue without children. Each map gets an entry for a resource once that is measured.
type row struct {
	*volcano.Queue
	source   *check.Document
	isClosed bool

	runs string
	// borrowing is the most that it gets alone, and share is what it gets while all have theirs. promised is what the files say that it must get then.
	borrowing, share, promised capacity.Amounts
	// reclaims has only the resources of which it has a share.
	reclaims map[corev1.ResourceName]*reclaim
	failed   []report.Finding
}

func newRow(q *volcano.Queue, source *check.Document) *row {
	return &row{
		Queue: q, source: source, isClosed: strings.HasPrefix(source.Get("status", "state").Text(), "Clos"),
		borrowing: capacity.Amounts{}, share: capacity.Amounts{}, promised: capacity.Amounts{}, reclaims: map[corev1.ResourceName]*reclaim{},
	}
}

// probeNames matches the names of probes and their pods, which differ between two checks.
var probeNames = regexp.MustCompile(`(` + probe.Namespace + `/)?probe-\d+(-[a-z]+-\d+)?`)

// quote returns Volcano's reason why a probe was pending, as a line to append to a finding. The probe may be nil.
func (m *measurement) quote(refused *probe.Probe) string {
	if refused == nil || refused.Reason == "" {
		return ""
	}
	return quote.Quote{By: m.Title(), Message: probeNames.ReplaceAllString(refused.Reason, "the pod")}.String()
}

func (m *measurement) fillReport(into *report.Report, isComplete bool) {
	table := check.Table{Findings: m.Findings, IsComplete: isComplete, Queues: report.Queues{
		Scheduler: m.Title(), KeyHeadings: []string{volcano.QueueKind.Kind}, TreeHeading: "Queues", Workloads: m.verdicts,
	}}
	for _, r := range m.rows {
		if r.runs == "" {
			continue
		}
		result := check.Row{Cells: m.cells(r), Name: r.Name, Subject: r.source.String(), Failed: r.failed}
		if r.runs != check.Yes {
			result.Skipped = r.runs
		} else if len(r.share) < len(m.resources) || m.sharesAreUnknown() {
			result.Skipped = "its share was " + check.NotMeasured
		}
		table.Rows = append(table.Rows, result)
	}
	for _, q := range m.rules.Queues {
		if isComplete && q.Parent == nil {
			table.Queues.Trees = append(table.Queues.Trees, m.treeOf(q))
		}
	}
	table.Fill(into, m.Profile)
}

// cells formats a row. A column that the check did not finish says "not measured".
func (m *measurement) cells(r *row) report.QueueRow {
	cells := report.QueueRow{
		LocalQueue: r.Name, ClusterQueue: r.Name, Runs: r.runs, Amounts: report.Amounts{Nominal: check.Numbers(r.promised)},
		Guaranteed: check.NotApplicable, WithBorrowing: check.NotApplicable, AllWant: check.NotApplicable, TakesBack: check.NotApplicable,
	}
	if r.runs != check.Yes {
		return cells
	}
	cells.Guaranteed, cells.WithBorrowing, cells.AllWant, cells.TakesBack = check.NotMeasured, check.NotMeasured, check.NotMeasured, check.NotMeasured
	if len(r.share) < len(m.resources) {
		return cells
	}
	if without := lists.Filter(m.resources, func(name corev1.ResourceName) bool { return r.borrowing[name] == 0 }); len(without) > 0 {
		cells.Runs = "only without " + capacity.JoinNames(without, ", ")
	}
	cells.WithBorrowing, cells.Amounts.WithBorrowing = capacity.Describe(r.borrowing), check.Numbers(r.borrowing)
	if m.sharesAreUnknown() {
		return cells
	}
	wanted, byWeight, reserved := capacity.Amounts{}, "", ""
	for name, share := range r.share {
		wanted[name] = max(share, r.promised[name])
	}
	if m.rules.Config.QuotaPlugin().Is(volcano.Proportion) {
		byWeight = "by weight"
	}
	if kept := capacity.WithoutZeros(capacity.Only(r.Guarantee, func(name corev1.ResourceName) bool { return r.share[name] >= r.Guarantee[name] })); len(kept) > 0 {
		reserved = capacity.Describe(kept) + " reserved"
	}
	cells.Guaranteed, cells.AllWant = check.WithRemarks(capacity.DescribePart(r.share, wanted), byWeight, reserved), capacity.Describe(r.share)
	if byWeight == "" && slices.ContainsFunc(m.resources, func(name corev1.ResourceName) bool { return m.mayGetSpare(r, name) }) {
		cells.AllWant += " + first come"
	}
	cells.TakesBack = m.takesBackCell(r)
	cells.Amounts.Guaranteed, cells.Amounts.AllWant = check.Numbers(r.share), check.Numbers(r.share)
	return cells
}

// mayGetSpare reports whether a queue can have more than its share while all others have theirs.
func (m *measurement) mayGetSpare(r *row, name corev1.ResourceName) bool {
	heldBelow := func(q *volcano.Queue) int64 {
		return lists.Sum(lists.Filter(m.rows, func(other *row) bool { return q == nil || slices.Contains(other.Lineage(), q) }), func(other *row) int64 { return other.share[name] })
	}
	isFull := func(q *volcano.Queue) bool {
		return m.rules.Config.IsHierarchical() && heldBelow(q) >= m.rules.Limit(q, name)
	}
	return r.borrowing[name] > r.share[name] && heldBelow(nil) < m.onNodes()[name] && !slices.ContainsFunc(r.Lineage(), isFull)
}

// takesBackCell gives one verdict if all resources that are lent have the same, and otherwise names the resources of each.
func (m *measurement) takesBackCell(r *row) string {
	shared := capacity.Names(capacity.WithoutZeros(r.share))
	if len(r.reclaims) < len(shared) || slices.ContainsFunc(shared, func(name corev1.ResourceName) bool { return r.reclaims[name] == nil }) {
		return check.NotMeasured
	}
	lent := lists.Filter(shared, func(name corev1.ResourceName) bool { return r.reclaims[name].verdict != check.NotLent })
	groups := lists.Group(lent, func(a, b corev1.ResourceName) bool { return r.reclaims[a].verdict == r.reclaims[b].verdict })
	switch {
	case len(shared) == 0:
		return check.NotApplicable
	case len(groups) == 1:
		return r.reclaims[lent[0]].verdict
	}
	return cmp.Or(strings.Join(lists.Map(groups, func(names []corev1.ResourceName) string {
		verdict := r.reclaims[names[0]].verdict
		if strings.HasSuffix(verdict, " "+string(names[0])) {
			return verdict
		}
		return check.WithRemarks(verdict, capacity.JoinNames(names, ", "))
	}), "; "), check.NotLent)
}

func (m *measurement) treeOf(q *volcano.Queue) report.QueueTree {
	tree := report.QueueTree{Name: q.Name, Kind: volcano.QueueKind.Kind, Children: lists.Map(q.Children, m.treeOf)}
	r := lists.Find(m.runnable(), func(r *row) bool { return r.Queue == q })
	for _, name := range m.resources {
		if r == nil {
			break
		}
		share, borrowed := r.share[name], max(r.borrowing[name]-r.share[name], 0)
		percent := func(amount int64) float64 { return 100 * float64(amount) / float64(max(m.onNodes()[name], 1)) }
		tree.Shares = append(tree.Shares, report.Share{
			Resource: string(name), Guaranteed: percent(share), Borrowed: percent(borrowed),
			Text: fmt.Sprintf("%s guaranteed, %s more by borrowing", capacity.QuantityText(name, share), capacity.QuantityText(name, borrowed)),
		})
	}
	return tree
}

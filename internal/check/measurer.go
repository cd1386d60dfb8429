package check

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/progress"
)

// rowsAtOnce is how many rows submit their probes together. More would only fill the API server's memory, and hide the progress.
const rowsAtOnce = 60

// measurer fills in the rows.
type measurer struct {
	*Result
	kueue kueue
	// done counts the rows of the column that is being measured.
	done atomic.Int64
}

// measure fills in one column after the other. The guarantees come last, since their pods take long to remove.
func (m *measurer) measure(ctx context.Context) error {
	if err := m.judgeQueues(ctx); err != nil {
		return err
	}
	if err := m.column(ctx, "which queues run work", len(m.rows), m.measureRuns); err != nil {
		return err
	}
	for _, column := range []struct {
		name    string
		measure func(context.Context) error
	}{
		{"what each can borrow", m.measureBorrowing}, {"what each gets when all want everything", m.measureContention},
		{"which take their quota back", m.measureReclaim}, {"the guarantees", m.measureGuarantees},
	} {
		if err := m.column(ctx, column.name, len(m.running()), column.measure); err != nil {
			return err
		}
	}
	return nil
}

// column runs one measurement, and says every few seconds how many rows it has done.
func (m *measurer) column(ctx context.Context, name string, rows int, measure func(context.Context) error) error {
	const interval = 5 * time.Second
	m.done.Store(0)
	say := func() { progress.Say("measuring %s: %d of %d rows", name, m.done.Load(), rows) }
	say()
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	result := make(chan error)
	go func() { result <- measure(ctx) }()
	for {
		select {
		case <-ticker.C:
			say()
		case err := <-result:
			if err != nil {
				return fmt.Errorf("measuring %s: %w", name, err)
			}
			return nil
		}
	}
}

// running returns the rows that got work admitted.
func (m *measurer) running() []*row {
	return slices.DeleteFunc(slices.Clone(m.rows), func(r *row) bool { return !r.isMeasurable() })
}

// groupRows puts the rows that are alike into one group, and keeps their order. Such rows have one ClusterQueue and one flavor.
func groupRows(rows []*row, alike func(a, b *row) bool) (groups [][]*row) {
	ofQueue := map[*holder][]int{}
	for _, r := range rows {
		i := slices.IndexFunc(ofQueue[r.queue], func(group int) bool { return groups[group][0].flavor == r.flavor && alike(groups[group][0], r) })
		if i < 0 {
			i, ofQueue[r.queue], groups = len(ofQueue[r.queue]), append(ofQueue[r.queue], len(groups)), append(groups, nil)
		}
		groups[ofQueue[r.queue][i]] = append(groups[ofQueue[r.queue][i]], r)
	}
	return groups
}

// byQuota groups the rows that share one quota.
func byQuota(rows []*row) [][]*row { return groupRows(rows, func(_, _ *row) bool { return true }) }

// askOneOfEachQueue asks for probes that should be refused, on a cluster that is the same for each, and withdraws them.
// It has one probe of each ClusterQueue wait at a time, since under StrictFIFO Kueue would not look at a second one.
func (m *measurer) askOneOfEachQueue(ctx context.Context, probes []*probe) error {
	var waves [][]*probe
	counts := map[*holder]int{}
	for _, p := range probes {
		if counts[p.row.queue] == len(waves) {
			waves = append(waves, nil)
		}
		waves[counts[p.row.queue]] = append(waves[counts[p.row.queue]], p)
		counts[p.row.queue]++
	}
	for _, wave := range waves {
		for batch := range slices.Chunk(wave, rowsAtOnce) {
			if err := m.try(ctx, batch...); err != nil {
				return err
			}
		}
	}
	return nil
}

// try asks Kueue whether it would admit some probes now, and withdraws them.
func (m *measurer) try(ctx context.Context, probes ...*probe) error {
	if err := m.kueue.ask(ctx, probes...); err != nil {
		return err
	}
	return m.kueue.withdraw(ctx, probes...)
}

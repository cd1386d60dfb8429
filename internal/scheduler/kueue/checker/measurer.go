package checker

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/progress"
)

// batchSize is how many rows submit their probes together. Larger batches would use more of the API server's memory, and delay progress messages.
const batchSize = 60

// measurer measures the rows, and stores the results in them.
type measurer struct {
	*measurement
	cluster probeCluster
	// done counts the finished rows of the column that is being measured.
	done atomic.Int64
}

// measure measures the columns one at a time. The guarantees come last, because their pods take a long time to remove.
func (m *measurer) measure(ctx context.Context) error {
	if err := m.findInactiveQueues(ctx); err != nil {
		return err
	}
	if err := m.measureColumn(ctx, "which queues run work", len(m.rows), m.measureRuns); err != nil {
		return err
	}
	for _, column := range []struct {
		name    string
		measure func(context.Context) error
	}{
		{"what each can borrow", m.measureBorrowing}, {"what each gets when all want everything", m.measureContention},
		{"which take their quota back", m.measureReclaim}, {"the guarantees", m.measureGuarantees},
	} {
		if err := m.measureColumn(ctx, column.name, len(m.measurableRows()), column.measure); err != nil {
			return err
		}
	}
	return nil
}

// measureColumn calls measure, and prints the number of finished rows every few seconds.
func (m *measurer) measureColumn(ctx context.Context, name string, rows int, measure func(context.Context) error) error {
	const interval = 5 * time.Second
	m.done.Store(0)
	say := func() { progress.Say("measuring %s: %d of %d rows", name, m.done.Load(), rows) }
	stop := make(chan struct{})
	defer close(stop)
	say()
	time.AfterFunc(interval, func() { wait.Until(say, interval, stop) })
	if err := measure(ctx); err != nil {
		return fmt.Errorf("measuring %s: %w", name, err)
	}
	return nil
}

// measurableRows returns the rows whose small Job was admitted.
func (m *measurer) measurableRows() []*row {
	return lists.Filter(m.rows, (*row).isMeasurable)
}

// byQuota groups the rows that share one quota.
func byQuota(rows []*row) [][]*row {
	return lists.Group(rows, func(a, b *row) bool { return a.queue == b.queue && a.flavor == b.flavor })
}

// tryOnePerQueue tries probes that Kueue is expected to leave pending.
// It submits one probe of each ClusterQueue at a time, since under StrictFIFO a pending one would block the next.
func (m *measurer) tryOnePerQueue(ctx context.Context, probes []*probe) error {
	var waves [][]*probe
	counts := map[*member]int{}
	for _, p := range probes {
		if counts[p.row.queue] == len(waves) {
			waves = append(waves, nil)
		}
		waves[counts[p.row.queue]] = append(waves[counts[p.row.queue]], p)
		counts[p.row.queue]++
	}
	for _, wave := range waves {
		for batch := range slices.Chunk(wave, batchSize) {
			if err := m.try(ctx, batch...); err != nil {
				return err
			}
		}
	}
	return nil
}

// try submits probes as Workloads, records whether Kueue admits them, and removes them.
func (m *measurer) try(ctx context.Context, probes ...*probe) error {
	if err := m.cluster.submitWorkloads(ctx, probes...); err != nil {
		return err
	}
	return m.cluster.remove(ctx, probes...)
}

package replay

import (
	"fmt"
	"sync"
	"time"
)

// meter describes how far a replay has come. It is safe for concurrent use.
type meter struct {
	label string
	total int
	began time.Time

	mu              sync.Mutex
	date            time.Time
	submitted, done int
}

func newMeter(label string, total int, date time.Time) *meter {
	return &meter{label: label, total: total, began: time.Now(), date: date}
}

func (m *meter) update(date time.Time, submitted, done int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.date, m.submitted, m.done = date, submitted, done
}

func (m *meter) String() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	text := fmt.Sprintf("%sat %s, %d of %d jobs are done", m.label, m.date.UTC().Format("2006-01-02 15:04"), m.done, m.total)
	// The work grows with the number of submissions and ends, and not with the trace's time.
	if events := m.submitted + m.done; events > 0 {
		left := time.Since(m.began).Seconds() * float64(2*m.total-events) / float64(events)
		text += fmt.Sprintf("; about %s left", time.Duration(left)*time.Second)
	}
	return text
}

package run

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

// Console shows each scenario as a line when it ends, and keeps the failures for the summary.
type Console struct {
	Out io.Writer
	// Total is how many scenarios will run.
	Total int
	// FailFast leaves out the scenarios that have not begun when one fails.
	FailFast bool

	mu       sync.Mutex
	ended    int
	failures []string
}

// Play carries out a scenario.
func (c *Console) Play(ctx context.Context, r *engine.Run) {
	if c.FailFast && c.Failed() {
		return
	}
	result := r.Play(ctx)
	if result.Status == report.Failed {
		c.Fail(result.Name + "\n" + result.Reason)
	}
	note := fmt.Sprintf("%.1fs", result.Seconds)
	if result.Status == report.Skipped {
		note = result.Reason
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended++
	fmt.Fprintf(c.Out, "[%*d/%d] %-7s %s (%s)\n", len(strconv.Itoa(c.Total)), c.ended, c.Total, result.Status, result.Name, note)
}

// Fail notes a failure.
func (c *Console) Fail(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failures = append(c.failures, text)
}

// Failed reports whether there was a failure.
func (c *Console) Failed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.failures) > 0
}

// PrintFailures comes last, so that they stay on the screen.
func (c *Console) PrintFailures() {
	for _, failure := range c.failures {
		fmt.Fprintf(c.Out, "\nFAILED %s\n", failure)
	}
}

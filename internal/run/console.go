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

// Host shows a run to the user. It is go test, or a Console.
type Host interface {
	// Play runs one scenario, and fails the run if the scenario fails. It may also return without starting the scenario, as with --fail-fast.
	Play(ctx context.Context, r *engine.Run)
	// Fail fails the run with a message.
	Fail(text string)
	// Failed reports whether the run has failed.
	Failed() bool
}

// Console prints a line for each scenario when it ends, and keeps the failures for the summary.
type Console struct {
	Out io.Writer
	// total is how many scenarios will run.
	total    int
	failFast bool

	mu       sync.Mutex
	ended    int
	failures []string
}

// NewConsole returns a console for the scenarios of a plan.
func NewConsole(out io.Writer, plan *Plan) *Console {
	return &Console{Out: out, total: len(plan.runs), failFast: plan.Options.FailFast}
}

// Play runs a scenario.
func (c *Console) Play(ctx context.Context, r *engine.Run) {
	if c.failFast && c.Failed() {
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
	fmt.Fprintf(c.Out, "[%*d/%d] %-7s %s (%s)\n", len(strconv.Itoa(c.total)), c.ended, c.total, result.Status, result.Name, note)
}

// Fail records a failure.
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

// PrintFailures prints all failures. Call it last, so that they stay on the screen.
func (c *Console) PrintFailures() {
	for _, failure := range c.failures {
		fmt.Fprintf(c.Out, "\nFAILED %s\n", failure)
	}
}

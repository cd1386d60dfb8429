package run

import (
	"bufio"
	"context"
	"fmt"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

// pause blocks a failed scenario until the user continues. Only one scenario prompts the user at a time.
func (e *execution) pause(ctx context.Context, opened cluster.Cluster, failed report.Scenario, namespace string) {
	e.pausing.Lock()
	defer e.pausing.Unlock()
	if ctx.Err() != nil {
		return
	}
	access, err := opened.Access()
	if err != nil {
		e.fail(fmt.Errorf("--pause: %w", err))
		return
	}
	keys := "Ctrl-C cleans up and ends the run."
	entered := make(chan struct{})
	if e.Options.Keyboard != nil {
		keys = "Enter cleans up and continues. " + keys
		go func() {
			_, _ = bufio.NewReader(e.Options.Keyboard).ReadString('\n')
			close(entered)
		}()
	}
	kubectl := shellescape.QuoteCommand(slices.Concat([]string{"kubectl"}, access, []string{"--namespace=" + namespace, "get", "all"}))
	progress.Say("%s failed:\n%s\n\npaused; look at it with:\n  %s\n%s", failed.Name, failed.Reason, kubectl, keys)
	select {
	case <-entered:
	case <-ctx.Done():
	}
}

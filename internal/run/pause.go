package run

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/term"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

// pause holds a failed scenario until the user goes on. Other failures wait for their turn.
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
	if term.IsTerminal(int(os.Stdin.Fd())) {
		keys = "Enter cleans up and goes on. " + keys
		go func() {
			_, _ = bufio.NewReader(os.Stdin).ReadString('\n')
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

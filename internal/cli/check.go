package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/run"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// checker is one use of seatrial check.
type checker struct {
	*invocation
	nodesFile *string
	files     *fileFlags
	against   []string
	write     string
	plan      *run.Plan
	// liveQueues is set if the queues come from the user's cluster.
	liveQueues bool
}

func checkCommand(secrets *redact.Secrets) *cobra.Command {
	command := &cobra.Command{
		Use:   "check PATH...",
		Short: "Measure what a Kueue configuration really gives each team",
		Long: `Apply a configuration to a local cluster with real Kueue, and measure by submitting work what each
LocalQueue gets of each flavor. PATH is a file, a folder, a kustomization or a Helm chart.

It fails if an object is refused, a queue cannot run work, a guarantee cannot be kept, or a Job among the files never runs.
The nodes come from --nodes, --config or --kubeconfig. With none of these, it invents nodes that suit.`,
		Example: `  seatrial check queues/ --nodes nodes.yaml
  seatrial check charts/queues jobs/ --values prod.yaml
  seatrial check queues/ --against ../main/queues/ > comment.md
  seatrial check queues/ --against kueue@v0.17.8
  seatrial check queues/ --write probes/
  seatrial check --kubeconfig ~/.kube/config`,
	}
	c := &checker{nodesFile: nodesFlag(command), files: newFileFlags(command)}
	command.Flags().StringArrayVar(&c.against, "against", nil, "print in Markdown what differs from the old configuration at this `path`, or with the release kueue@VERSION; can be repeated")
	command.Flags().StringVar(&c.write, "write", "", "keep the probes as scenarios in this new `folder`")
	c.invocation = newInvocation(command, secrets, "kubeconfig", "context", "config", "set", "real", "artifacts")
	command.Flags().Lookup("kubeconfig").Usage = "read the nodes, Kueue's release and settings, and without PATH the queues, from the cluster of this `file`; nothing is written there"
	command.Flags().Lookup("real").Usage = "use another Kueue: `kueue@VERSION`, or kueue=PATH of its program or source"
	command.RunE = func(command *cobra.Command, paths []string) error {
		ctx, stop := run.Interruptible(context.Background())
		defer stop()
		result, err := c.run(ctx, command.OutOrStdout(), paths)
		if err != nil {
			return errors.Join(err, c.flags.ReportFlagError(err, os.Args[1:]))
		}
		return exitOf(result)
	}
	return command
}

func (c *checker) run(ctx context.Context, out io.Writer, paths []string) (result report.Report, err error) {
	live := c.isSet("kubeconfig", "context")
	if c.plan, err = c.configureForCheck(); err != nil {
		return result, err
	}
	old, err := parseAgainst(c.against)
	if err != nil {
		return result, err
	}
	if c.write != "" {
		if err := checkEmpty(c.flags.Path(c.write)); err != nil {
			return result, fmt.Errorf("--write: %w", err)
		}
	}
	if err := c.flags.ReportFailure(errors.New("the check has not finished")); err != nil {
		return result, err
	}
	input, err := c.readInput(ctx, paths, live)
	if err != nil {
		return result, err
	}
	c.hideSecrets(input.Documents)
	if old != nil {
		if err := c.readBaseline(ctx, old, input, paths); err != nil {
			return result, err
		}
	}
	measured, settings, err := c.measure(ctx, input)
	// An interrupted check has a result, with the rows that are done.
	if err != nil && (measured == nil || ctx.Err() == nil) {
		return result, err
	}
	interrupted := err != nil
	result = measured.Report
	result.Run = c.plan.Run
	if c.write != "" && len(result.Queues.Rows) > 0 && !interrupted {
		if err := measured.Write(c.flags.Path(c.write)); err != nil {
			return result, err
		}
		progress.Say("the probes are in %s; run them with: seatrial run %s", c.write, shellescape.Quote(c.write))
	}
	if old != nil {
		if result.Change, err = c.compare(ctx, old, check.Side{Documents: input.Documents, Result: measured}, settings); result.Change == nil {
			return result, err
		}
		interrupted = interrupted || err != nil
	}
	if interrupted {
		result.Interrupted = true
		result.Errors = append(result.Errors, fmt.Sprintf("the check was interrupted (%v), and has only what was measured until then", context.Cause(ctx)))
	}
	return result, errors.Join(c.flags.WriteReport(result), c.print(out, result))
}

func (c *checker) configureForCheck() (*run.Plan, error) {
	c.flags.OnlyReadsCluster = true
	if i := slices.IndexFunc(c.flags.Real, func(name string) bool { return !strings.HasPrefix(name, "kueue") }); i >= 0 {
		return nil, fmt.Errorf("--real=%s: a check runs only kueue", c.flags.Real[i])
	}
	c.add("real", component.All)
	return c.configure()
}

func (c *checker) print(out io.Writer, result report.Report) error {
	if result.Change == nil {
		for _, notice := range result.Notices {
			progress.Say("%s", notice)
		}
	}
	progress.Say("%s; the report is in %s", result.Outcome(), c.flags.Artifacts)
	if result.Change != nil {
		// Secrets are hidden first, because they could not be found once they are escaped or cut.
		_, err := io.WriteString(out, result.Redact(c.flags.Secrets.Redact).Comment())
		return err
	}
	result.Queues.Print(out)
	for _, problem := range result.Errors {
		fmt.Fprintf(out, "\n%s\n", problem)
	}
	return nil
}

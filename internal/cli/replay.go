package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatrial-k8s/seatrial/internal/frontend"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/replay"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/run/replayrun"
	"github.com/seatrial-k8s/seatrial/internal/spec/trace"
)

// replayFlags are the flags that must be parsed before they go into a request.
type replayFlags struct {
	columns, mapping []string
	dates, zone      string
}

func (a *app) replayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "replay TRACE...",
		Short: "Play recorded jobs on a configuration of queues, and show who waits how long",
		Long: `Submit each job of a trace at its time to a local cluster that runs the real scheduler on a virtual clock, and end it after its duration.

TRACE is a table with the columns name, namespace, queue, submitted and duration, and optionally pods, priority, cpu, memory and gpu.
It can also be the output of kubectl get workloads -A -o json, of sacct --parsable2, or of seatrial record.
The queues and the nodes are read as by seatrial check.`,
		Example: `  seatrial replay jobs.csv --queues queues/ --nodes nodes.yaml
  seatrial replay jobs.csv --queues queues/ --against old-queues/ > comment.md
  seatrial replay sacct.txt --queues queues/ --map physics=research/main --quota-only
  seatrial replay jobs.csv --queues queues/ --require 'queues["vision/main"].wait.p95 < 3600'`,
		Args: cobra.MinimumNArgs(1),
	}
	var request replayrun.Request
	var given replayFlags
	flags := command.Flags()
	flags.StringArrayVar(&request.Queues.Paths, "queues", nil, "read the configuration at this `path`: a file, a folder, a kustomization or a Helm chart; can be repeated")
	a.addConfigurationFlags(command, &request.Queues)
	flags.BoolVar(&request.Playing.QuotaOnly, "quota-only", false, "play the jobs without pods, which is quicker, and blind to fragmentation; only for Kueue")
	flags.DurationVar(&request.Playing.Checkpoint, "checkpoint", 0, "let an evicted job go on from its last checkpoint, which it writes at this `interval`")
	flags.StringArrayVar(&given.columns, "column", nil, "read a field from the column with another header, as `FIELD=HEADER`, or leave it out, as FIELD=; can be repeated")
	flags.StringArrayVar(&given.mapping, "map", nil, "send the jobs of an account, a namespace or a queue to another queue, as `FROM=NAMESPACE/QUEUE`; * is all others; can be repeated")
	flags.StringVar(&given.dates, "dates", "", "read a date such as 01/02/2026 in this `order`: day-first or month-first")
	flags.StringVar(&given.zone, "timezone", "", "read the times that have no zone in this `zone`, such as Europe/Paris, and not in UTC")
	flags.StringArrayVar(&request.Require, "require", nil, "fail unless this `CEL` condition on the figures holds; can be repeated")
	command.RunE = func(_ *cobra.Command, traces []string) error {
		request.Traces, request.Queues.NodesFile = traces, a.nodesFile
		if len(request.Queues.Paths) == 0 && !a.Options.NamesCluster() {
			return errors.New("name the queues with --queues, or a cluster that has them with --kubeconfig")
		}
		if flags.Changed("checkpoint") && request.Playing.Checkpoint <= 0 {
			return errors.New("--checkpoint must be above zero")
		}
		a.useScheduler(&request.Queues)
		if err := given.parseInto(&request); err != nil {
			return err
		}
		ctx, stop := frontend.Start("")
		defer stop()
		result, err := replayrun.Run(ctx, a.Options, request, a.Artifacts)
		if err != nil {
			return err
		}
		return cmp.Or(a.printReplay(result, len(request.Queues.Against) > 0), error(exit(frontend.ExitCode(result))))
	}
	return command
}

func (f replayFlags) parseInto(request *replayrun.Request) (err error) {
	reading := &request.Reading
	if reading.Dates = trace.DateOrder(f.dates); !slices.Contains([]trace.DateOrder{"", trace.DayFirst, trace.MonthFirst}, reading.Dates) {
		return fmt.Errorf("--dates=%s: want %s or %s", f.dates, trace.DayFirst, trace.MonthFirst)
	}
	if f.zone != "" {
		if reading.Zone, err = time.LoadLocation(f.zone); err != nil {
			return fmt.Errorf("--timezone: %w; want a name such as Europe/Paris", err)
		}
	}
	if reading.Columns, err = trace.ParseColumns(f.columns); err != nil {
		return err
	}
	request.Mapping, err = replay.ParseMapping(f.mapping)
	return err
}

func (a *app) printReplay(result report.Report, asMarkdown bool) error {
	progress.Say("%s; the report and jobs.csv are in %s", result.Outcome(), a.Options.Artifacts)
	if asMarkdown {
		// Redact first, because a secret cannot be found once it is escaped or cut.
		_, err := io.WriteString(a.Stdout, result.Redact(a.Options.Secrets.Redact).ReplayComment())
		return err
	}
	result.Replay.Print(a.Stdout)
	for _, problem := range result.Errors {
		fmt.Fprintf(a.Stdout, "\n%s\n", problem)
	}
	return nil
}

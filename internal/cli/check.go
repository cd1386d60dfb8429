package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/seatrial-k8s/seatrial/internal/frontend"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/run/checkrun"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

func (a *app) checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check PATH...",
		Short: "Measure what a configuration of queues really gives each team",
		Long: `Apply a configuration of Kueue or Volcano to a local cluster that runs the real scheduler. Then submit test workloads to measure
how much each queue can use. PATH is a file, a folder, a kustomization or a Helm chart.

The check fails if an object is rejected, a queue cannot run workloads or get its nominal quota, or a Job in the files never runs.
The nodes come from --nodes, --config or --kubeconfig. Without these flags, the check generates nodes that fit the configuration.`,
		Example: `  seatrial check queues/ --nodes nodes.yaml
  seatrial check charts/queues jobs/ --values prod.yaml
  seatrial check queues/ --against ../main/queues/ > comment.md
  seatrial check queues/ --against kueue@v0.17.8
  seatrial check queues/ --write probes/
  seatrial check --kubeconfig ~/.kube/config`,
	}
	var request checkrun.Request
	a.addConfigurationFlags(command, &request)
	command.Flags().StringVar(&request.Write, "write", "", "save the test workloads as scenarios in this new `folder`")
	command.RunE = func(_ *cobra.Command, paths []string) error {
		a.useScheduler(&request)
		if request.Write != "" {
			if err := checkEmpty(a.Options.Path(request.Write)); err != nil {
				return fmt.Errorf("--write: %w", err)
			}
		}
		request.Paths, request.NodesFile = paths, a.nodesFile
		ctx, stop := frontend.Interruptible("")
		defer stop()
		result, err := checkrun.Run(ctx, a.Options, request, a.Artifacts)
		if err != nil {
			return err
		}
		return cmp.Or(a.printCheck(result), error(exit(frontend.ExitCode(result))))
	}
	return command
}

// addConfigurationFlags adds the flags that say how a configuration of queues is read and run.
func (a *app) addConfigurationFlags(command *cobra.Command, request *checkrun.Request) {
	a.addNodesFlag(command)
	flags := command.Flags()
	flags.StringVar(&request.Scheduler, "scheduler", "", "read the queues of the scheduler with this `name`, or of your own, whose component.yaml is in this folder")
	flags.StringArrayVar(&request.Values, "values", nil, "render Helm charts with the values in this `file` too; can be repeated")
	flags.StringVar(&request.Namespace, "release-namespace", "", "render Helm charts for this `namespace` instead of the default one")
	flags.StringArrayVar(&request.Variables, "var", nil, "give Flux's ${NAME} a value, as `NAME=VALUE`; can be repeated")
	flags.StringArrayVar(&request.Against, "against", nil, "compare with the old configuration at this `path`, or with the release SCHEDULER@VERSION, and print the differences as Markdown; can be repeated")
	_ = command.MarkFlagFilename("values", "yaml", "yml", "json")
	a.addSharedFlags(command, "kubeconfig", "context", "config", "set", "real", "clock", "artifacts")
	flags.Lookup("kubeconfig").Usage = "read the nodes and the scheduler's version and settings from the cluster in this `file`; if no path is given, read the queues too; the cluster is not changed"
	flags.Lookup("real").Usage = "use another build of the scheduler: `NAME@VERSION` for a release, or NAME=PATH for a binary or a source folder"
}

// useScheduler loads the user's own scheduler if --scheduler names its folder, or if the component.yaml in the current folder describes one.
func (a *app) useScheduler(request *checkrun.Request) {
	dir := cmp.Or(request.Scheduler, ".")
	if filepath.Base(dir) == component.FileName {
		dir = filepath.Dir(dir)
	}
	data, _ := os.ReadFile(filepath.Join(dir, component.FileName))
	if data != nil && (request.Scheduler != "" || describesScheduler.Match(data)) {
		a.Options.Scenarios, request.IsSchedulerFolder = []string{dir}, request.Scheduler != ""
	}
}

var describesScheduler = regexp.MustCompile(`(?m)^scheduler:`)

func (a *app) printCheck(result report.Report) error {
	if result.Change == nil {
		for _, notice := range result.Notices {
			progress.Say("%s", notice)
		}
	}
	progress.Say("%s; the report is in %s", result.Outcome(), a.Options.Artifacts)
	if result.Change != nil {
		// Redact first, because a secret cannot be found once it is escaped or cut.
		_, err := io.WriteString(a.Stdout, result.Redact(a.Options.Secrets.Redact).Comment())
		return err
	}
	result.Queues.Print(a.Stdout)
	for _, problem := range result.Errors {
		fmt.Fprintf(a.Stdout, "\n%s\n", problem)
	}
	return nil
}

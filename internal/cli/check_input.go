package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// readInput also returns a warning for each path that it passed over.
func (c *checker) readInput(ctx context.Context, paths []string, live bool) (input check.Input, passedOver []report.Finding, err error) {
	if len(paths) == 0 && !live {
		return input, nil, errors.New("name a file, a folder or a kustomization, or a cluster with --kubeconfig")
	}
	if input.Documents, passedOver, err = c.files.read(ctx, paths); err != nil {
		return input, nil, err
	}
	if c.plan.HasOwnNodes() {
		input.Pools = c.plan.Profile.Simulation.Nodes
	}
	if *c.nodesFile != "" {
		input.Nodes, err = readNodes(*c.nodesFile)
	}
	if err == nil && live {
		err = c.readLive(ctx, &input, len(paths) == 0)
	}
	if err == nil && !check.HasQueues(input.Documents) {
		err = fmt.Errorf("there is no ClusterQueue or LocalQueue in %s", cmp.Or(strings.Join(paths, ", "), "the cluster"))
		for _, warning := range passedOver {
			err = errors.Join(err, errors.New(warning.String()))
		}
	}
	return input, passedOver, err
}

// fileFlags say how the files of a configuration are read.
type fileFlags struct{}

func newFileFlags(*cobra.Command) *fileFlags { return &fileFlags{} }

// read also returns a warning for each path that it skipped.
func (*fileFlags) read(_ context.Context, names []string) (_ []*yamlfile.Node, passedOver []report.Finding, _ error) {
	var paths []manifests.Path
	for _, name := range names {
		absolute, err := filepath.Abs(name)
		if err != nil {
			return nil, nil, err
		}
		paths = append(paths, manifests.Path{OnDisk: absolute, Shown: name})
	}
	set, err := manifests.Read(paths...)
	if err != nil {
		return nil, nil, err
	}
	note := func(names []string, text string) {
		for _, name := range names {
			passedOver = append(passedOver, report.Finding{At: name, Text: text})
		}
	}
	note(set.Unlisted, "this file was left out, because no kustomization lists it")
	note(set.Charts, "this Helm chart was left out; to check it, name the output of helm template")
	note(set.Links, "this link to a folder was not followed; to check it, name it")
	return set.Documents, passedOver, nil
}

// hideSecrets hides the values of the Secrets among the documents. It leaves out ordinary words, which may also be the names of queues.
func (c *checker) hideSecrets(documents []*yamlfile.Node) {
	for _, document := range documents {
		object := map[string]any{"kind": document.Get("kind").Text()}
		for _, field := range []string{"data", "stringData"} {
			if entries := document.Get(field); entries != nil {
				values := map[string]any{}
				for _, entry := range entries.Fields {
					values[entry.Key] = entry.Value.Text()
				}
				object[field] = values
			}
		}
		for _, value := range slices.DeleteFunc(engine.SecretValues(object), redact.IsOrdinary) {
			c.flags.Secrets.Add(value)
		}
	}
}

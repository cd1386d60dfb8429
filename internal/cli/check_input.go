package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

func (c *checker) readInput(ctx context.Context, paths []string, live bool) (input check.Input, err error) {
	if len(paths) == 0 && !live {
		return input, errors.New("name a file, a folder, a kustomization or a chart, or a cluster with --kubeconfig")
	}
	c.files.paths = paths
	set, err := c.files.readSet(ctx, paths)
	if err != nil {
		return input, err
	}
	if len(c.files.values) > 0 && !set.UsesValues {
		return input, errors.New("--values: there is no Helm chart among the paths, and the values have no Configuration and no feature gates for Kueue's")
	}
	input.Documents, input.Notes, input.Warnings = set.Documents, set.Notes, set.Warnings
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
		for _, warning := range input.Warnings {
			err = errors.Join(err, errors.New(warning.String()))
		}
	}
	return input, err
}

// fileFlags say how the files of a configuration are read.
type fileFlags struct {
	values, variables []string
	namespace         string
	// paths are those of the new configuration.
	paths []string
}

func newFileFlags(command *cobra.Command) *fileFlags {
	f := &fileFlags{}
	command.Flags().StringArrayVar(&f.values, "values", nil, "render Helm charts with the values in this `file` too; can be repeated")
	command.Flags().StringVar(&f.namespace, "release-namespace", "", "render Helm charts for this `namespace`, and not for default")
	command.Flags().StringArrayVar(&f.variables, "var", nil, "give Flux's ${NAME} a value, as `NAME=VALUE`; can be repeated")
	_ = command.MarkFlagFilename("values", "yaml", "yml", "json")
	return f
}

// read reads the old configuration. It also returns a warning for each thing that it left out.
func (f *fileFlags) read(ctx context.Context, names []string) ([]*yamlfile.Node, []report.Finding, error) {
	set, err := f.readSet(ctx, names)
	if err != nil {
		return nil, nil, err
	}
	return set.Documents, set.Warnings, nil
}

// variableName is Flux's rule.
var variableName = regexp.MustCompile(`^[_a-zA-Z]\w*$`)

func (f *fileFlags) readSet(ctx context.Context, names []string) (_ *manifests.Set, err error) {
	repository := manifests.Repository{Namespace: f.namespace, Variables: map[string]string{}}
	if problems := validation.IsDNS1123Label(f.namespace); f.namespace != "" && len(problems) > 0 {
		return nil, fmt.Errorf("--release-namespace=%s: %s", f.namespace, problems[0])
	}
	for _, variable := range f.variables {
		name, value, hasValue := strings.Cut(variable, "=")
		if !hasValue || !variableName.MatchString(name) {
			return nil, fmt.Errorf("--var %s: want NAME=VALUE, with a name of letters, digits and _", name)
		}
		repository.Variables[name] = value
	}
	if repository.Values, err = absolutePaths(f.valuesFor(names)); err != nil {
		return nil, err
	}
	paths, err := absolutePaths(names)
	if err != nil {
		return nil, err
	}
	return repository.Read(ctx, paths...)
}

// valuesFor returns the files of --values for some paths. One that lies in the new checkout stands, for old paths, for its old self.
func (f *fileFlags) valuesFor(names []string) (files []string) {
	for _, file := range f.values {
		switch was := oldSelf(file, f.paths, names); {
		case was == "":
			files = append(files, file)
		case isMissing(was):
			progress.Say("there is no %s, so the old side is read without the values of %s", was, file)
		default:
			files = append(files, was)
		}
	}
	return files
}

func absolutePaths(names []string) (paths []manifests.Path, _ error) {
	for _, name := range names {
		absolute, err := filepath.Abs(name)
		if err != nil {
			return nil, err
		}
		paths = append(paths, manifests.Path{OnDisk: absolute, Shown: name})
	}
	return paths, nil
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
		for _, value := range slices.DeleteFunc(redact.SecretValues(object), redact.IsOrdinary) {
			c.flags.Secrets.Add(value)
		}
	}
}

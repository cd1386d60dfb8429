package checkrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

func (c *checker) readInput(ctx context.Context) (input check.Input, err error) {
	paths, live := c.Paths, c.setup.Options.NamesCluster()
	if len(paths) == 0 && !live {
		return input, errors.New("name a file, a folder, a kustomization or a chart, or a cluster with --kubeconfig")
	}
	set, err := c.readFiles(ctx, paths, c.Values)
	if err != nil {
		return input, err
	}
	if len(c.Values) > 0 && !set.UsesValues {
		return input, errors.New("--values: there is no Helm chart among the paths, and the values have no Configuration and no feature gates for Kueue's")
	}
	input.Documents, input.Notes, input.Warnings = set.Documents, set.Notes, set.Warnings
	if c.setup.HasOwnNodes {
		input.Pools = c.setup.Profile.Simulation.Nodes
	}
	input.Nodes, err = ReadNodes(c.NodesFile)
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

// ReadNodes reads the file of --nodes. It returns nil for an empty name.
func ReadNodes(name string) ([]profile.NodeGroup, error) {
	if name == "" {
		return nil, nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("--nodes: %w", err)
	}
	defer file.Close()
	return check.ReadNodes(name, file)
}

// variableName matches the variable names that Flux accepts.
var variableName = regexp.MustCompile(`^[_a-zA-Z]\w*$`)

func (r Request) readFiles(ctx context.Context, names, values []string) (_ *manifests.Set, err error) {
	repository := manifests.Repository{Namespace: r.Namespace, Variables: map[string]string{}}
	if problems := validation.IsDNS1123Label(r.Namespace); r.Namespace != "" && len(problems) > 0 {
		return nil, fmt.Errorf("--release-namespace=%s: %s", r.Namespace, problems[0])
	}
	for _, variable := range r.Variables {
		name, value, hasValue := strings.Cut(variable, "=")
		if !hasValue || !variableName.MatchString(name) {
			return nil, fmt.Errorf("--var %s: want NAME=VALUE, with a name of letters, digits and _", name)
		}
		repository.Variables[name] = value
	}
	if repository.Values, err = absolutePaths(values); err != nil {
		return nil, err
	}
	paths, err := absolutePaths(names)
	if err != nil {
		return nil, err
	}
	return repository.Read(ctx, paths...)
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
			c.setup.Options.Secrets.Add(value)
		}
	}
}

// readLive completes the input from the user's cluster. The queues come from there too if the files have no ClusterQueue.
func (c *checker) readLive(ctx context.Context, input *check.Input, queuesToo bool) (err error) {
	if input.Cluster, _, err = c.setup.Existing().Connect(); err != nil {
		return err
	}
	if input.Nodes == nil {
		if input.Nodes, err = check.ReadLiveNodes(ctx, input.Cluster); err != nil {
			return err
		}
	}
	c.liveQueues = queuesToo || !check.HasClusterQueue(input.Documents)
	return c.completeFromCluster(ctx, input, c.liveQueues)
}

func (c *checker) completeFromCluster(ctx context.Context, input *check.Input, queuesToo bool) error {
	live, err := check.ReadLive(ctx, input.Cluster, input.Documents, queuesToo, c.setup.Profile)
	if err != nil {
		return fmt.Errorf("reading the cluster: %w", err)
	}
	input.Documents, input.Live = live.Documents, live
	return nil
}

// measure measures the input. It uses the Kueue release of the user's cluster, unless that fails to start here or the user has chosen another.
// It also returns the profile that it used.
func (c *checker) measure(ctx context.Context, input check.Input) (*check.Result, profile.Profile, error) {
	if input.Live != nil && c.prefersRelease(input.Live.Release()) {
		release := input.Live.Release()
		settings, started := withKueue(c.setup.Profile, release), false
		result, err := check.Measure(ctx, input, settings, func(ctx context.Context, settings profile.Profile, others ...string) (*cluster.LocalCluster, error) {
			opened, err := c.setup.StartKueue(ctx, settings, others...)
			started = started || err == nil
			return opened, err
		})
		if err == nil || started || ctx.Err() != nil {
			return result, settings, err
		}
		progress.Say("the cluster's Kueue %s does not start here, so %s is used: %v", release, c.setup.Profile.Components["kueue"].Version, err)
	}
	result, err := check.Measure(ctx, input, c.setup.Profile, c.setup.StartKueue)
	return result, c.setup.Profile, err
}

// prefersRelease reports whether the cluster's release of Kueue replaces the profile's.
func (c *checker) prefersRelease(release string) bool {
	if check.CheckRelease(release) != nil {
		return false
	}
	builtIn, err := catalog.BuiltIn()
	usual := builtIn.DefaultProfile().Components["kueue"].Release
	isChosen := c.setup.Profile.Components["kueue"].Release != usual || slices.Contains(c.setup.Options.Real, "kueue@"+usual.Version)
	return err == nil && !isChosen && release != usual.Version
}

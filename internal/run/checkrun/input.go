package checkrun

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// readBoth reads the input, and then the old side unless that is nil.
func (c *checker) readBoth(ctx context.Context, old *baseline) (check.Input, error) {
	input, err := c.readInput(ctx)
	if err != nil {
		return input, err
	}
	c.hideSecrets(input.Documents)
	if old != nil {
		err = c.readBaseline(ctx, old, input)
	}
	if err != nil {
		return input, err
	}
	return input, c.checkReal(old)
}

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
		return input, errors.New("--values: there is no Helm chart among the paths, and the values configure no scheduler's own chart")
	}
	input.Documents, input.Notes, input.Warnings = set.Documents, set.Notes, set.Warnings
	if c.setup.HasOwnNodes {
		input.Pools = c.setup.Profile.Simulation.Nodes
	}
	input.Nodes, err = ReadNodes(c.NodesFile)
	if err == nil && live {
		input.Cluster, _, err = c.setup.Existing().Connect()
	}
	if err == nil {
		c.chosen, err = c.choose(ctx, &input)
	}
	if err == nil && live {
		err = c.readLive(ctx, &input, len(paths) == 0)
	}
	if err == nil && !c.HasQueues(input.Documents) {
		err = c.errNoQueues()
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

// readLive completes the input from the user's cluster. The queues come from there too if the files have no quotas.
func (c *checker) readLive(ctx context.Context, input *check.Input, queuesToo bool) (err error) {
	if input.Nodes == nil {
		if input.Nodes, err = check.ReadLiveNodes(ctx, input.Cluster); err != nil {
			return err
		}
	}
	c.liveQueues = queuesToo || !c.HasQuotas(input.Documents)
	return c.completeFromCluster(ctx, c.chosen, input, c.liveQueues)
}

func (c *checker) completeFromCluster(ctx context.Context, s chosen, input *check.Input, queuesToo bool) error {
	live, err := s.ReadLive(ctx, input.Cluster, input.Documents, queuesToo, c.setup.Profile)
	if err != nil {
		return fmt.Errorf("reading the cluster: %w", err)
	}
	input.Documents, input.Live = live.Documents, live
	return nil
}

// measure measures the input. It uses the scheduler's release in the user's cluster, unless that fails to start here or the user has chosen another.
// It also returns the profile that it used.
func (c *checker) measure(ctx context.Context, input check.Input) (*check.Result, profile.Profile, error) {
	name := c.component.Name
	start := c.setup.Starter(name)
	if c.prefersReleaseOf(input.Live) {
		settings, started := withRelease(c.setup.Profile, name, input.Live.Release), false
		result, err := c.Measure(ctx, input, settings, func(ctx context.Context, settings profile.Profile, others ...string) (*cluster.LocalCluster, error) {
			opened, err := start(ctx, settings, others...)
			started = started || err == nil
			return opened, err
		})
		if err == nil || started || ctx.Err() != nil {
			return result, settings, err
		}
		progress.Say("the cluster's %s %s does not start here, so %s is used: %v", c.component.Title(), input.Live.Release, c.component.Profile.Version, err)
	}
	result, err := c.Measure(ctx, input, c.setup.Profile, start)
	return result, c.setup.Profile, err
}

// prefersReleaseOf reports whether the scheduler's release in the user's cluster replaces the profile's. live may be nil.
func (c *checker) prefersReleaseOf(live *check.Live) bool {
	usual, chosen := c.component.Version, c.component.Profile.Release
	isChosen := chosen.Version != usual || chosen.Binary+chosen.Source != "" || slices.Contains(c.setup.Options.Real, c.component.Name+"@"+usual)
	return live != nil && !isChosen && live.Release != usual && c.CheckRelease(live.Release) == nil
}

package manifests

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/driver/helm"
	"github.com/seatrial-k8s/seatrial/internal/spec/helmrelease"
	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// foundChart is a chart's folder.
type foundChart struct {
	Path
	// isNamed is set if the user named the chart's folder itself, rather than a parent folder.
	isNamed         bool
	inKustomization bool
}

// readCharts renders the charts that are not dependencies of other charts, and adds the values that configure a scheduler.
func (s *Set) readCharts(ctx context.Context) error {
	var given *yamlfile.Node
	for _, file := range s.repository.Values {
		values, err := s.parseMerged(file)
		switch {
		case err != nil:
			return fmt.Errorf("--values: %w", err)
		case isEncrypted(values):
			return fmt.Errorf("--values: %s is encrypted with SOPS; decrypt it, or leave it out", file.Shown)
		case values != nil && !values.IsMap():
			return fmt.Errorf("--values: %w", values.Errorf("want a map of a chart's values"))
		}
		given = yamlfile.Merge(given, values)
	}
	charts, problems, used := map[string]*chart{}, map[string]error{}, sets.New[string]()
	for _, found := range s.charts {
		c, err := s.loadChart(found.Path, 0)
		if charts[found.OnDisk], problems[found.OnDisk] = c, err; err == nil {
			for _, sub := range c.all()[1:] {
				used.Insert(realPath(sub.Path))
			}
		}
	}
	releases := releasesIn(s.Documents)
	for _, found := range s.charts {
		c, err := charts[found.OnDisk], problems[found.OnDisk]
		isWanted := found.isNamed || slices.ContainsFunc(releases, found.isChartOf)
		if found.inKustomization && !isWanted {
			s.Unlisted = append(s.Unlisted, found.Shown)
			continue
		}
		if err == nil && (isWanted || !used.Has(realPath(found.Path)) && !c.isLibrary) {
			err = s.addChart(ctx, c, releases, given)
		}
		if err == nil {
			continue
		}
		if found.isNamed || ctx.Err() != nil || mentionsQueues(found.Path) {
			return err
		}
		s.warnf(path.Join("chart-left-out", found.Shown), yamlfile.Pos{File: found.Shown}, "this Helm chart was left out, because it has no queues and cannot be rendered: %v", err)
	}
	s.mergeKueueValues(releases)
	// If no chart was found, assume that --values is for Kueue's chart, because a team need not copy that chart into its repository.
	if len(s.values) == 0 && !s.UsesValues {
		s.values = append(s.values, nil)
	}
	for _, values := range s.values {
		s.addValues(yamlfile.Merge(values, given), true, s.origins[values])
	}
	s.addVolcanoConfigs(releases, given)
	return nil
}

func (s *Set) addValues(values *yamlfile.Node, mayBeKueues bool, origin string) {
	if document := kueueconfig.FromValues(values, mayBeKueues); document != nil {
		s.Documents, s.UsesValues, s.origins[document] = append(s.Documents, document), true, origin
	}
}

// parseMerged reads a file and merges its documents, as Helm does with a values file. It returns nil for an empty file.
func (s *Set) parseMerged(file Path) (*yamlfile.Node, error) {
	documents, err := s.parse(file)
	return yamlfile.Merge(documents...), err
}

func (s *Set) addChart(ctx context.Context, c *chart, releases []helmrelease.Release, given *yamlfile.Node) error {
	if c.isLibrary {
		return fmt.Errorf("%s is a library chart, which has no objects; name a chart that uses it", c.Shown)
	}
	installations, err := s.installationsOf(c, releases)
	if err != nil {
		return err
	}
	for _, each := range installations {
		if err := s.addInstallation(ctx, c, each, given); err != nil {
			return err
		}
	}
	for _, each := range c.all() {
		for _, dependency := range each.missing {
			// Do not warn about a missing Kueue chart, because the run installs Kueue itself and has already read the values for it.
			if name := dependency.Get("name").Text(); name != "kueue" {
				s.warnf(path.Join("dependency-left-out", each.name, name), dependency.Pos, "the dependency %s was left out, because it is not in charts/; to check it, run helm dependency build", name)
			}
		}
	}
	s.UsesValues = true
	return nil
}

func (s *Set) addInstallation(ctx context.Context, c *chart, installed installation, given *yamlfile.Node) error {
	namespace := cmp.Or(s.repository.Namespace, installed.release.Namespace)
	output, err := s.render(ctx, c, installed, cmp.Or(namespace, metav1.NamespaceDefault))
	if err != nil {
		return err
	}
	documents, err := s.parseRendered(c, output)
	if err != nil {
		return err
	}
	if documents, err = s.postRender(installed.release.Document, c.Path, documents); err != nil {
		return err
	}
	for _, document := range documents {
		setReleaseNamespace(document, namespace)
	}
	if err := s.add(documents, c.Path); err != nil {
		return err
	}
	var values *yamlfile.Node
	for _, file := range append([]Path{c.join("values.yaml")}, installed.files...) {
		// Helm accepts some files that this reader does not. Only the rendered objects are used then.
		layer, _ := s.parseMerged(file)
		values = yamlfile.Merge(values, layer)
	}
	s.addValues(yamlfile.Merge(values, installed.release.Values, given), c.name == "kueue", c.OnDisk)

	with := []string{"its own values"}
	if installed.release.Chart != "" {
		with = append(with, "those of the release at "+installed.release.String())
	}
	for _, file := range s.repository.Values {
		with = append(with, file.Shown)
	}
	s.notef("The chart %s was rendered for the namespace %s, with %s.", c.Shown, cmp.Or(namespace, metav1.NamespaceDefault), strings.Join(with, " and "))
	return nil
}

// queueAPIs returns the APIs that a Helm template finds in .Capabilities on a cluster with Kueue and Volcano.
func queueAPIs() []string {
	apis := []string{volcanoGroup + "/v1beta1", volcanoGroup + "/v1beta1/Queue"}
	for _, version := range []string{"v1beta1", "v1beta2"} {
		for _, kind := range []string{"", "ClusterQueue", "LocalQueue", "ResourceFlavor", "Cohort", "Topology", "AdmissionCheck", "WorkloadPriorityClass"} {
			apis = append(apis, path.Join("kueue.x-k8s.io", version, kind))
		}
	}
	return apis
}

// notInReleaseName matches the characters that a release's name may not have.
var notInReleaseName = regexp.MustCompile(`[^a-z0-9]+`)

func (s *Set) render(ctx context.Context, c *chart, installed installation, namespace string) (_ []byte, err error) {
	dir, err := os.MkdirTemp("", "seatrial-chart-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	const longestName = 53
	name := notInReleaseName.ReplaceAllString(strings.ToLower(cmp.Or(installed.release.Name, c.name)), "-")
	release := helm.Release{
		Name: cmp.Or(strings.Trim(name[:min(len(name), longestName)], "-"), "release"), Namespace: namespace, Chart: filepath.Join(dir, "chart"), APIs: queueAPIs(),
	}
	if err := c.stage(release.Chart); err != nil {
		return nil, fmt.Errorf("%s: %w", c.Shown, err)
	}
	inline := Path{OnDisk: filepath.Join(dir, "values.json")}
	if err := writeValues(inline.OnDisk, installed.release.Values); err != nil {
		return nil, err
	}
	for _, file := range slices.Concat(installed.files, []Path{inline}, s.repository.Values) {
		release.ValueFiles = append(release.ValueFiles, file.OnDisk)
	}
	output, err := helm.Template(ctx, release)
	if err != nil {
		return nil, c.explain(err)
	}
	return output, nil
}

func writeValues(file string, values *yamlfile.Node) error {
	value, err := values.Value(nil, yamlfile.Rules{})
	if err != nil {
		return err
	}
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o600)
}

var (
	helmReason      = regexp.MustCompile(`(?s)\bError: (.*?)\s*(?:Use --debug.*)?$`)
	templateInError = regexp.MustCompile(`([^\s("]+/templates/[^\s:)"]+)(?::(\d+))?`)
)

// explain rewrites Helm's error so that it begins with the template's file and line.
func (c *chart) explain(err error) error {
	reason := helmReason.FindStringSubmatch(err.Error())
	if reason == nil {
		return fmt.Errorf("%s: %w", c.Shown, err)
	}
	at := yamlfile.Pos{File: c.Shown}
	if template := templateInError.FindStringSubmatch(reason[1]); template != nil {
		at.File = c.locate(template[1]).Shown
		at.Line, _ = strconv.Atoi(template[2])
	}
	advice := "if a value is missing, seatrial check takes it with --values"
	if slices.ContainsFunc(c.all(), func(each *chart) bool { return len(each.missing) > 0 }) {
		advice += "; if a dependency is, run helm dependency build"
	}
	return at.Errorf("helm: %s; %s", strings.Join(strings.Fields(reason[1]), " "), advice)
}

var sourceComment = regexp.MustCompile(`(?m)^---\r?\n# Source: (.*?)\r?\n`)

// parseRendered parses Helm's output. It sets each object's position to its template file, with line numbers where they can be matched.
func (s *Set) parseRendered(c *chart, output []byte) (all []*yamlfile.Node, _ error) {
	if len(output) > MaxSize {
		return nil, fmt.Errorf("%s: the rendered chart is larger than the limit of %d MiB", c.Shown, MaxSize>>20)
	}
	templates := map[Path]*template{}
	comments := sourceComment.FindAllSubmatchIndex(output, -1)
	for i, comment := range comments {
		end := len(output)
		if i+1 < len(comments) {
			end = comments[i+1][0]
		}
		file := c.locate(string(output[comment[2]:comment[3]]))
		documents, err := yamlfile.ReadUpTo(file.Shown, bytes.NewReader(output[comment[1]:end]), MaxSize)
		if mistake, ok := errors.AsType[*yamlfile.Error](err); ok {
			return nil, fmt.Errorf("%s: on line %d of an object that it renders: %w", file.Shown, mistake.Line, mistake.Err)
		} else if err != nil {
			return nil, err
		}
		if templates[file] == nil {
			// A template in an archive cannot be read, and its objects get no lines.
			text, _ := os.ReadFile(file.OnDisk)
			templates[file], s.Files = parseTemplate(file.Shown, string(text)), append(s.Files, file)
		}
		for _, document := range documents {
			templates[file].place(document)
		}
		all = append(all, yamlfile.UnwrapLists(documents)...)
	}
	return slices.DeleteFunc(all, func(document *yamlfile.Node) bool {
		return !helm.IsInstalled(document.Get("metadata", "annotations", helm.HookAnnotation).Text())
	}), nil
}

// setReleaseNamespace sets the release's namespace on an object that has none, as helm install does. The namespace is empty if it is unknown.
func setReleaseNamespace(document *yamlfile.Node, namespace string) {
	metadata := document.Get("metadata")
	switch own := metadata.Get("namespace").Text(); {
	case namespace == "":
		// The chart was rendered for the namespace default. Remove that from Kueue's own objects, because where the team's Kueue runs is unknown.
		if own == metav1.NamespaceDefault && (kueueconfig.IsInstallation(document) || kueueconfig.Holds(document)) {
			metadata.Remove("namespace")
		}
	case own == "" && metadata.IsMap() && !isClusterWide(document):
		metadata.Set("namespace", yamlfile.NewText(metadata.Pos, namespace))
	}
}

// IsClusterWide reports whether a kind is known to be cluster-scoped. Other projects than Volcano have a Queue with a namespace.
func IsClusterWide(kind schema.GroupKind) bool {
	return slices.Contains(clusterWide, kind.Kind) || kind == schema.GroupKind{Group: volcanoGroup, Kind: "Queue"}
}

func isClusterWide(document *yamlfile.Node) bool {
	return IsClusterWide(schema.GroupKind{Group: groupOf(document), Kind: document.Get("kind").Text()})
}

// clusterWide lists the common cluster-scoped kinds. An object of another cluster-scoped kind gets a namespace, which is dropped when it is applied.
var clusterWide = []string{
	"Namespace", "CustomResourceDefinition", "PriorityClass", "ClusterRole", "ClusterRoleBinding",
	"RuntimeClass", "StorageClass", "PersistentVolume", "DeviceClass", "Node", "ClusterTrainingRuntime", "APIService",
	"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
	"Topology", "ResourceFlavor", "AdmissionCheck", "WorkloadPriorityClass", "Cohort", "ClusterQueue", "ProvisioningRequestConfig", "MultiKueueConfig", "MultiKueueCluster",
}

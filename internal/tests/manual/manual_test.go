package manual

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const root = "../../.."

var write = flag.Bool("write", false, "rewrite the generated files")

func TestGeneratedFilesAreCurrent(t *testing.T) {
	files, err := Files()
	require.NoError(t, err)
	for name, want := range files {
		path := filepath.Join(root, "docs", name)
		if *write {
			require.NoError(t, os.WriteFile(path, want, 0o644))
		}
		assert.True(t, read(t, path) == string(want), "docs/%s is out of date; run make generate", name)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func validate(t *testing.T, format, text string) error {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(root, "docs/schemas", format+".json"))
	require.NoError(t, err)
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	var document any
	require.NoError(t, json.Unmarshal(data, &document))
	return schema.Validate(document)
}

// validateComponents validates each document of a component.yaml.
func validateComponents(t *testing.T, text string) (err error) {
	t.Helper()
	for document := range strings.SplitSeq(text, "\n---\n") {
		err = errors.Join(err, validate(t, "component", document))
	}
	return err
}

func TestTheSchemasFitOurOwnFiles(t *testing.T) {
	set, err := catalog.BuiltIn()
	require.NoError(t, err)
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch name := filepath.Base(path); {
		case name == "scenario.yaml", name == "golden.yaml":
			assert.NoError(t, validate(t, strings.TrimSuffix(name, ".yaml"), read(t, path)), path)
		case name == "component.yaml":
			assert.NoError(t, validateComponents(t, read(t, path)), path)
		case strings.Contains(path, "testdata/profiles/") && !entry.IsDir():
			assert.NoError(t, validate(t, "profile", read(t, path)), path)
			_, err := set.DefaultProfile().Overlay(path, "", strings.NewReader(read(t, path)), set.CheckSettings)
			assert.NoError(t, err)
		}
		return err
	}))
	assert.Error(t, validate(t, "scenario", "{description: d, steps: [{expcet: x.yaml}]}"))
	assert.Error(t, validateComponents(t, "{name: mine, controllers: [{deployment: d, sorce: .}]}"))
	assert.Error(t, validateComponents(t, "{version: v1.0.0}"))
	assert.NoError(t, validate(t, "scenario", "{description: d, steps: [{node: {name: a, labels: {gone: null}}}]}"))
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(root, pattern))
	require.NoError(t, err)
	require.NotEmpty(t, files, pattern)
	return files
}

func pages(t *testing.T) []string { return slices.Concat(glob(t, "docs/*.md"), glob(t, "*.md")) }

var (
	example  = regexp.MustCompile("(?s)```yaml\n(.*?)```")
	fileName = regexp.MustCompile(`^# (\S+/\S+\.yaml)\n`)
	// Of all examples that name no file, only a component has a name at its top level.
	componentName = regexp.MustCompile(`(?m)^name: `)
)

// An example whose first line names a file of this repository must be part of that file. Examples that name other files
// are written out and run as scenarios. The rest must load: a list as steps, a map with a name as a component, and any other as a profile.
func TestTheExamplesWork(t *testing.T) {
	files := map[string]string{}
	for _, page := range pages(t) {
		for _, found := range example.FindAllStringSubmatch(read(t, page), -1) {
			text, name := found[1], fileName.FindStringSubmatch(found[1])
			if componentName.MatchString(text) {
				assert.NoError(t, validateComponents(t, text), page)
			}
			switch {
			case name != nil && (strings.HasPrefix(name[1], "testdata/") || strings.HasPrefix(name[1], "fixtures/")):
				assert.Contains(t, read(t, filepath.Join(root, name[1])), strings.TrimPrefix(text, name[0]), page)
			case name != nil:
				files[name[1]] = text
			case strings.HasPrefix(text, "- "):
				assert.NoError(t, loadSteps(t, text), page)
			case componentName.MatchString(text):
				_, err := component.LoadAll(scenario.Root{FS: fstest.MapFS{"component.yaml": {Data: []byte(text)}}})
				assert.NoError(t, err, page)
			default:
				assert.NoError(t, loadProfile(t, page, text), page)
			}
		}
	}
	runScenarios(t, testkit.WriteFiles(t, files))
}

func loadSteps(t *testing.T, steps string) error {
	known := testconfig.Default(t, nil).Vocabulary()
	needs := strings.Join(slices.Collect(maps.Keys(known.Components)), ", ")
	text := "description: d\nneeds: [" + needs + "]\nsteps:\n- expect: {apiVersion: v1, kind: Pod}\n" + steps
	_, err := scenario.LoadAll(scenario.Root{FS: fstest.MapFS{"s/scenario.yaml": {Data: []byte(text)}}}, known)
	return err
}

func loadProfile(t *testing.T, page, text string) error {
	set, err := catalog.BuiltIn()
	if err != nil {
		return err
	}
	p, err := set.DefaultProfile().Overlay(page, t.TempDir(), strings.NewReader(text), set.CheckSettings)
	if err != nil {
		return err
	}
	_, err = catalog.Resolve(set, p)
	return err
}

func runScenarios(t *testing.T, dir string) {
	config := testconfig.Setup(t, dir).Config
	scenarios, err := scenario.LoadAll(scenario.Root{Dir: dir}, config.Vocabulary())
	require.NoError(t, err)
	opened, err := cluster.Simulation{Config: config}.Open(t.Context(), []string{"kueue"})
	require.NoError(t, err)
	defer func() { assert.NoError(t, opened.Close(t.Context())) }()
	number := 0
	for _, s := range scenarios {
		for _, run := range s.Runs() {
			number++
			result := engine.New(run, number, opened, testconfig.Options(t, config)).Play(t.Context())
			assert.Equal(t, report.Passed, result.Status, "%s: %s", result.Name, result.Reason)
		}
	}
}

func TestTheGoExamplesAreTheOnesThatAreTested(t *testing.T) {
	var tested string
	for _, file := range slices.Concat(glob(t, "testdata/downstream/*.go"), glob(t, "e2e/*.go")) {
		tested += read(t, file)
	}
	examples := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read(t, filepath.Join(root, "docs/go-test.md")), -1)
	require.NotEmpty(t, examples)
	for _, shown := range examples {
		assert.True(t, strings.Contains(tested, shown[1]), "no tested file contains this example:\n%s", shown[1])
	}
}

// anchors returns the anchors that GitHub gives a page's headings.
func anchors(page string) (all []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		all = append(all, strings.ReplaceAll(words, " ", "-"))
	}
	return all
}

func TestLinksAndMakeTargetsExist(t *testing.T) {
	makefile := read(t, filepath.Join(root, "Makefile"))
	for _, page := range pages(t) {
		text := read(t, page)
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(text, -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			if _, err := os.Stat(target); assert.NoError(t, err, page) && link[2] != "" {
				assert.Contains(t, anchors(read(t, target)), link[2], "%s links to %s", page, target)
			}
		}
		for _, command := range regexp.MustCompile("(?m)(?:^|`)make ([a-z][a-z-]*)").FindAllStringSubmatch(text, -1) {
			assert.Contains(t, makefile, "\n"+command[1]+":", page)
		}
	}
}

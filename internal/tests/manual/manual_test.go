package manual

import (
	"encoding/json"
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
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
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

func TestTheSchemasFitOurOwnFiles(t *testing.T) {
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch name := filepath.Base(path); {
		case name == "scenario.yaml", name == "golden.yaml":
			assert.NoError(t, validate(t, strings.TrimSuffix(name, ".yaml"), read(t, path)), path)
		case strings.Contains(path, "testdata/profiles/") && !entry.IsDir():
			assert.NoError(t, validate(t, "profile", read(t, path)), path)
			_, err := catalog.BuiltIn().DefaultProfile().Overlay(path, "", strings.NewReader(read(t, path)))
			assert.NoError(t, err)
		}
		return err
	}))
	assert.Error(t, validate(t, "scenario", "{description: d, steps: [{expcet: x.yaml}]}"))
	assert.NoError(t, validate(t, "scenario", "{description: d, steps: [{node: {name: a, labels: {gone: null}}}]}"))
}

func pages(t *testing.T) []string {
	t.Helper()
	docs, err := filepath.Glob(filepath.Join(root, "docs/*.md"))
	require.NoError(t, err)
	return append(docs, filepath.Join(root, "README.md"))
}

// A YAML example whose first line names a file is part of a scenario, and is run. A list is steps, and any other a profile.
var (
	example  = regexp.MustCompile("(?s)```yaml\n(.*?)```")
	fileName = regexp.MustCompile(`^# (\S+/\S+\.yaml)\n`)
)

func TestTheExamplesWork(t *testing.T) {
	set, dir := catalog.BuiltIn(), t.TempDir()
	for _, page := range pages(t) {
		for _, found := range example.FindAllStringSubmatch(read(t, page), -1) {
			name := fileName.FindStringSubmatch(found[1])
			if strings.HasPrefix(found[1], "- ") {
				needs := strings.Join(slices.Collect(maps.Keys(set.Vocabulary().Components)), ", ")
				text := "description: d\nneeds: [" + needs + "]\nsteps:\n- expect: {apiVersion: v1, kind: Pod}\n" + found[1]
				_, err := scenario.LoadAll(scenario.Root{FS: fstest.MapFS{"s/scenario.yaml": {Data: []byte(text)}}}, set.Vocabulary())
				require.NoError(t, err, page)
				continue
			}
			if name == nil {
				p, err := set.DefaultProfile().Overlay(page, dir, strings.NewReader(found[1]))
				require.NoError(t, err)
				_, err = set.Resolve(p)
				require.NoError(t, err)
				continue
			}
			require.NoError(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name[1])), 0o755))
			require.NoError(t, os.WriteFile(filepath.Join(dir, name[1]), []byte(found[1]), 0o644))
		}
	}
	p := set.DefaultProfile()
	set, err := set.Resolve(p)
	require.NoError(t, err)
	scenarios, err := scenario.LoadAll(scenario.Root{Dir: dir}, set.Vocabulary())
	require.NoError(t, err)
	venue, err := cluster.Simulation{Setting: cluster.Setting{Run: "manual", Profile: p, Components: set}}.Open(t.Context(), []string{"kueue"})
	require.NoError(t, err)
	defer func() { assert.NoError(t, venue.Close(t.Context())) }()
	number := 0
	for _, s := range scenarios {
		for _, run := range s.Runs() {
			number++
			result := engine.New(run, number, venue, engine.Options{RunID: "manual", Profile: p, Components: set}).Play(t.Context())
			assert.Equal(t, report.Passed, result.Status, "%s: %s", result.Name, result.Reason)
		}
	}
}

func TestTheGoExampleIsTheOneThatIsTested(t *testing.T) {
	shown := regexp.MustCompile("(?s)```go\n(.*?)```").FindStringSubmatch(read(t, filepath.Join(root, "docs/extending.md")))
	assert.Contains(t, read(t, filepath.Join(root, "testdata/downstream/suite_test.go")), shown[1])
}

func TestLinksAndMakeTargetsExist(t *testing.T) {
	makefile := read(t, filepath.Join(root, "Makefile"))
	for _, page := range pages(t) {
		text := read(t, page)
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`).FindAllStringSubmatch(text, -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(page), link[1]))
			assert.NoError(t, err, page)
		}
		for _, command := range regexp.MustCompile("(?m)(?:^|`)make ([a-z][a-z-]*)").FindAllStringSubmatch(text, -1) {
			assert.Contains(t, makefile, "\n"+command[1]+":", page)
		}
	}
}

package scenario

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

var vocabulary = Vocabulary{
	Components:  map[string][]string{"queue": nil, "other": nil, "stack": {"middle"}, "middle": {"queue", "stack"}},
	Controllers: map[string][]string{"queue": {"manager", "webhook"}},
	CheckSettings: func(_ string, settings *yamlfile.Node, rules yamlfile.Rules) error {
		_, err := settings.Value(reflect.TypeFor[struct {
			Quota bool `json:"quota"`
		}](), rules)
		return err
	},
	Faults: []string{"queue/sleepy"},
	Types:  scheme.Scheme.AllKnownTypes(),
}

const (
	head  = "description: d\nneeds: [queue]\nsteps:\n"
	pod   = "{apiVersion: v1, kind: Pod}"
	check = "  - expect: " + pod + "\n"
	clean = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\ndata:\n  text: |\n    one\n    ---\n    two\n"
)

func loadFiles(files map[string]string) (*Scenario, error) {
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	all, err := LoadAll(Root{FS: tree}, vocabulary)
	if err != nil {
		return nil, err
	}
	return all[0], nil
}

func loadManifest(text string) (*Scenario, error) {
	return loadFiles(map[string]string{"s/scenario.yaml": head + "  - apply: m.yaml\n" + check, "s/m.yaml": text})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "c"}, "data": map[string]any{"text": "one\n---\ntwo\n"}}
	flow := `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": {"text": "one\n---\ntwo\n"}}`
	for name, text := range map[string]string{
		"clean":           clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":             "\ufeff" + clean,
		"BOM and comment": "\ufeff# a comment\r\n---\r\n" + clean,
		"empty documents": "---\n---\n# nothing\n--- # a comment\n" + clean + "---\n",
		"JSON":            flow,
		"JSON with tabs":  strings.ReplaceAll(strings.ReplaceAll(flow, ", ", ",\n\t"), "{", "{\n\t"),
		"List":            `{"apiVersion": "v1", "kind": "List", "items": [` + flow + "]}",
		"merge keys":      "<<: [{kind: ConfigMap, apiVersion: wrong}, {kind: Wrong}]\n" + strings.Replace(clean, "kind: ConfigMap\n", "", 1),
		"kubectl get": strings.Replace(clean, "  name: c\n", `  name: c
  namespace: elsewhere
  creationTimestamp: "2026-01-01T00:00:00Z"
  resourceVersion: "7"
  uid: 0b0c
  managedFields: [{manager: kubectl}]
`, 1),
	} {
		t.Run(name, func(t *testing.T) {
			s, err := loadManifest(text)
			require.NoError(t, err)
			require.Len(t, s.Steps[0].Objects, 1)
			assert.Equal(t, want, s.Steps[0].Objects[0].Body)
		})
	}
}

func TestAnExportedJobLosesWhatTheServerGenerated(t *testing.T) {
	s, err := loadManifest(`
apiVersion: batch/v1
kind: Job
metadata: {name: j, uid: a, creationTimestamp: "2026-01-01T00:00:00Z"}
spec:
  selector: {matchLabels: {batch.kubernetes.io/controller-uid: a}}
  template: {metadata: {creationTimestamp: null, labels: {batch.kubernetes.io/controller-uid: a, job-name: j, mine: kept}}}
status: {succeeded: 1}
`)
	require.NoError(t, err)
	assert.Equal(t, "map[apiVersion:batch/v1 kind:Job metadata:map[name:j] spec:map[template:map[metadata:map[creationTimestamp:<nil> labels:map[mine:kept]]]]]",
		fmt.Sprint(s.Steps[0].Objects[0].Body))
}

func TestBadManifests(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 9; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	for text, want := range map[string]string{
		clean + "  text: again\n":                     `s/m.yaml:10: the key "text" appears twice; it was first on line 6`,
		clean + "immutable:\n\ttrue\n":                "s/m.yaml:11: this line is indented with a tab",
		clean + "Immutable: true\n":                   `s/m.yaml:10: unknown key "Immutable"; did you mean "immutable"?`,
		clean + "  flag: yes\n":                       `s/m.yaml:10: an unquoted yes can mean text or true; write "yes" or true`,
		clean + "  version: 1.10\n":                   `s/m.yaml:10: 1.10 reads as a number where text belongs; write "1.10"`,
		clean + "  mode: 0644\n":                      `s/m.yaml:10: 0644 reads as a whole number where text belongs; write "0644"`,
		clean + "  word: !important x\n":              "s/m.yaml:10: a value that begins with ! reads as a YAML tag",
		"apiVersion: v1\nkind: Configmap\n":           `s/m.yaml:2: unknown kind "Configmap"; did you mean "ConfigMap"?`,
		clean + "  bad: ${{ 1 + }}\n":                 "s/m.yaml:10: bad expression",
		clean + "  open: ${{ id\n":                    "s/m.yaml:10: ${{ has no closing }}",
		clean + "binaryData: {a: ${{ id }}}\n":        "put quotes around a value that holds ${{ }}",
		clean + "  f: ${{ file('no.py') }}\n":         "s/m.yaml:10: cannot read no.py",
		clean + "  s: ${{ self.kind }}\n":             "s/m.yaml:10: self exists only in a step's check",
		"apiVersion: x/v1\nkind: X\nmetaData: {}\n":   `s/m.yaml:3: unknown key "metaData"; did you mean "metadata"?`,
		"apiVersion: v1\nmetadata: {name: c}\n":       "s/m.yaml:1: an object needs apiVersion and kind",
		"apiVersion: v1\nkind: Pod\n":                 "s/m.yaml:1: this Pod needs metadata.name",
		"kind:\u00a0Pod\napiVersion: v1\n":            "s/m.yaml:1: mapping values are not allowed in this context; this line has a no-break space",
		"\xff\xfea\x00:\x00 \x00!\x00b\x00 \x00c\x00": "s/m.yaml:1: a value that begins with !",
		"# nothing\n":                                 "s/scenario.yaml:4: this m.yaml holds no object",
		"a: &a [*a]\n":                                "s/m.yaml:1: the alias *a is inside its own anchor",
		bomb:                                          "more than the limit of 500000 values",
		"# " + strings.Repeat("x", yamlfile.MaxBytes): "s/m.yaml: the file is larger than the limit of 4 MiB",
	} {
		t.Run(want, func(t *testing.T) {
			_, err := loadManifest(text)
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestBadScenarios(t *testing.T) {
	for text, want := range map[string]string{
		"steps:\n" + check:                                                                      ":1: a scenario needs a description",
		head + check + "step: []\n":                                                             `:5: unknown key "step"; did you mean "steps"?`,
		head + "  - {expect: a, hold: b}\n":                                                     ":4: a step has one verb, and this has both expect and hold",
		head + "  - name: only\n":                                                               ":4: a step is a map with one verb",
		head + "  - apply: gone.yaml\n":                                                         ":4: cannot read gone.yaml",
		head + "  - expect: []\n":                                                               ":4: expect has no value",
		head + check + "    count:\n":                                                           ":5: count has no value",
		head + check + "    count: -1\n":                                                        ":5: -1 is not a valid number",
		head + check + "    for: 3s\n":                                                          ":5: expect does not take for",
		head + check + "    timeout: 30\n":                                                      ":5: 30 is not a valid duration: want a time with its unit",
		head + check + "    timeout: 0s\n":                                                      "nothing can be observed in no time",
		head + check + "    check: self.\n":                                                     ":5: bad expression",
		head + check + "    check: 1 + 1\n":                                                     ":5: 1 + 1 gives neither true nor false",
		head + check + "    when: ${{ true }}\n":                                                ":5: this is CEL already",
		head + check + "    when: case.nope\n":                                                  `:5: no case has the key "nope"`,
		head + check + "    check: ! has(self.spec)\n":                                          ":5: a value that begins with !",
		head + check + "    when: !true\n":                                                      ":5: a value that begins with !",
		head + "  - {name: é, expect: " + pod + ", check: &a ! true}\n":                         ":4: a value that begins with !",
		head + check + "    check: !condition(self, 'Failed')\n":                                "see line 5: a value that begins with !",
		head + check + "cases: [{name: a, version: 1.10}]\n":                                    `:5: 1.10 reads as the number 1.1; write 1.1 or "1.10"`,
		head + check + "values: {zones: [010]}\n":                                               `:5: 010 reads as the number 8`,
		head + check + "    with: {commit: 1e3}\n":                                              `:5: 1e3 reads as the number 1000`,
		head + check + "    same: pods\n":                                                       `:5: no earlier step saves "pods"`,
		head + check + "    neverExists: true\n":                                                ":5: neverExists goes with count: 0",
		head + check + "    with: {cpu: 1}\n":                                                   ":5: the step's objects do not read with.cpu",
		head + "  - expect: {apiVersion: v1, kind: '${{ with.kind }}'}\n":                       ":4: the step's objects read with.kind, which it does not give",
		head + "  - {reject: {apiVersion: v1, kind: Pod, metadata: {name: p}}}\n":               ":4: reject needs a message",
		head + "  - {apply: {apiVersion: v1, kind: Pod, metadata: {name: p}}, repeat: 99999}\n": ":4: repeat is 99999, and must be from 1 to the limit of 20000",
		head + "  - {logs: " + pod + ", pattern: '('}\n":                                        ":4: error parsing regexp",
		head + "  - restart: other\n":                                                           ":4: other is not in the scenario's needs",
		head + "  - {start: queue, with: {qouta: true}}\n":                                      `:4: unknown key "qouta"; did you mean "quota"?`,
		head + "  - {start: queue, with: {quota: maybe}}\n":                                     `:4: found "maybe" where true or false belongs`,
		head + "  - validate: nothing\n":                                                        `:4: unknown validator "nothing"`,
		head + "  - restart: queue\n":                                                           ":4: this scenario checks nothing",
		head + check + "without: [queeu]\n":                                                     `:5: unknown component "queeu"; did you mean "queue"?`,
		head + check + "catches: [queue/lazy]\n":                                                `:5: unknown fault "queue/lazy"`,
		head + check + "  - {expect: " + pod + ", check: self.?a.hasValue()}\n":                 ":5: did not find expected ',' or '}'; inside { } and [ ], put quotes",
		head + check + "real: maybe\n":                                                          `:5: found "maybe" where true or false belongs`,
		head + check + "    when: local.root == ''\n":                                           ":5: local exists only in a component.yaml",
		head + "  - node: {failed: true}\n":                                                     ":4: node needs a name, and one of",
		head + "  - node: {name: n, failed: null, labels: {}}\n":                                ":4: node needs a name, and one of",
		head + "  - node: {name: n, failed: soon}\n":                                            `:4: found "soon" where true or false belongs`,
		head + "  - node: {name: n, faild: true}\n":                                             `:4: unknown key "faild"; did you mean "failed"?`,
		head + check + "cases: []\n":                                                            ":5: cases has no rows",
		head + check + "cases: [{name: a}, {name: a}]\n":                                        `:5: two cases are named "a"`,
		head + check + "invariants: ['true']\n":                                                 ":5: this invariant looks at no object",
		head + check + "---\ndescription: second\n":                                             ":6: a second document begins here",
	} {
		t.Run(want, func(t *testing.T) {
			_, err := loadFiles(map[string]string{"s/scenario.yaml": text})
			require.ErrorContains(t, err, want)
			assert.Regexp(t, `^s/scenario.yaml:\d+: `, err.Error())
		})
	}
}

func TestAMisnamedFileIsRefused(t *testing.T) {
	for name, want := range map[string]string{
		"b/scenario.yml": "b/scenario.yml: this would never run",
		"a/golden.yml":   "a/golden.yml: this would never be compared",
		"a/Golden.yaml":  "a/Golden.yaml: this would never be compared",
		"a/golden.yaml":  `a/golden.yaml:1: the scenario has no case "wied"; did you mean "wide"?`,
	} {
		_, err := loadFiles(map[string]string{"a/scenario.yaml": head + check + "cases: [{name: wide}]\n", name: "cases: {wied: []}"})
		assert.ErrorContains(t, err, want)
	}
}

func TestAnExclamationMarkThatIsNoTagStays(t *testing.T) {
	for text, want := range map[string]string{
		`"! a"`: "! a", "a ! b": "a ! b", "a && !b": "a && !b", "!!str 1": "1", ">-\n    ! a": "! a", "a # ! b": "a",
	} {
		s, err := loadManifest(clean + "  word: " + text + "\n")
		require.NoError(t, err, text)
		assert.Equal(t, want, s.Steps[0].Objects[0].Body["data"].(map[string]any)["word"])
	}
}

func TestAMessageDoesNotQuoteASecret(t *testing.T) {
	for _, data := range []string{"stringData: {pin: 83920174}", "data: {pin: 83920174}", "stringData: 83920174", "stringData: {pin: !83920174 }"} {
		_, err := loadManifest("apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n" + data)
		require.ErrorContains(t, err, "s/m.yaml:4: ")
		assert.NotContains(t, err.Error(), "83920174")
	}
}

func TestFileCountsFromTheFileThatNamesIt(t *testing.T) {
	s, err := loadFiles(map[string]string{
		"s/scenario.yaml": head + "  - apply: ../common/m.yaml\n" + check, "s/run.py": "wrong",
		"common/m.yaml": clean + "  script: ${{ file('run.py') }}\n", "common/run.py": "\ufeffprint('${{ id }}')\r\n",
	})
	require.NoError(t, err)
	body, err := s.Render(s.Steps[0].Objects[0], expr.Vars{})
	require.NoError(t, err)
	assert.Equal(t, "print('${{ id }}')\n", body["data"].(map[string]any)["script"])
}

func TestReal(t *testing.T) {
	for text, want := range map[string]bool{"": false, "real: false\n": false, "real: true\n": true} {
		s, err := loadFiles(map[string]string{"s/scenario.yaml": head + check + text})
		require.NoError(t, err)
		assert.Equal(t, want, s.Real, text)
	}
}

func TestANodeFailsAndRecovers(t *testing.T) {
	for text, want := range map[string]bool{"true": true, "false": false, `"${{ id == 'r1' }}"`: true} {
		s, err := loadFiles(map[string]string{"s/scenario.yaml": head + "  - node: {name: n, failed: " + text + "}\n" + check})
		require.NoError(t, err)
		change, err := expr.Render(s.Steps[0].NodeTemplate, expr.Vars{"id": "r1"})
		require.NoError(t, err)
		assert.Equal(t, map[string]any{"name": "n", "failed": want}, change, text)
	}
}

func TestAScenarioNeedsWhatItsComponentsNeed(t *testing.T) {
	text := "description: d\nneeds: [stack]\nsteps:\n  - restart: queue\n" + check
	s, err := loadFiles(map[string]string{"s/scenario.yaml": text})
	require.NoError(t, err)
	assert.Equal(t, []string{"stack", "middle", "queue"}, s.Needs)
	_, err = loadFiles(map[string]string{"s/scenario.yaml": text + "without: [queue]\n"})
	assert.EqualError(t, err, "s/scenario.yaml:6: queue is in both needs and without")
}

func FuzzLoad(f *testing.F) {
	f.Add(head+"  - apply: m.yaml\n"+check+"    count: ${{ 1 }}\n    check: has(self.spec)\n", clean, "objects: [{kind: Pod}]")
	f.Add(head+"  - node: {name: n, cordon: true}\ncases: [{name: a}]\ninvariants: [\"objects('v1', 'Pod').all(p, p.a)\"]", "- &a {}\n- *a", "cases: {a: []}")
	f.Add("requires: [{check: 'true', missing: m}]\nvalues: {a: 1}\n"+head+"  - {start: queue, with: {quota: on}}\n", "", "")
	f.Add(head+"  - {include: m.yaml, with: {a: b}}\n", "- {name: '${{ with.a }}', expect: "+pod+"}\n- include: golden.yaml", "")
	f.Fuzz(func(t *testing.T, text, manifest, golden string) {
		s, err := loadFiles(map[string]string{"s/scenario.yaml": text, "s/m.yaml": manifest, "s/golden.yaml": golden})
		if err != nil {
			require.Regexp(t, `^[^\n]*\.yaml`, err.Error(), "an error names its file")
			return
		}
		require.NotEmpty(t, s.Runs())
		for _, step := range s.AllSteps() {
			require.Contains(t, optionsOf, step.Verb)
		}
	})
}

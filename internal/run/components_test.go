package run

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const (
	mine      = "name: mine\ncontrollers: [{deployment: manager, source: .}]\nsettings: {level: {default: 1, flag: --level}}\n"
	needsMine = "description: d\nneeds: [mine]\nsteps:\n  - expect: {apiVersion: v1, kind: Pod}\n"
)

// in completes options for a run that starts in a folder.
func in(dir string, o Options) Options {
	o.Root, o.Secrets = dir, &redact.Secrets{}
	return o
}

func TestTheFormsOfReal(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{"bin/kueue": "", "src/go.mod": "", "pinned.yaml": "components: {kueue: {binary: bin/kueue}}"})
	binary, source := filepath.Join(dir, "bin/kueue"), filepath.Join(dir, "src")
	for values, tc := range map[string]struct {
		profiles, real          []string
		all                     bool
		version, binary, source string
	}{
		"kueue":                      {real: []string{"kueue"}},
		"all":                        {all: true},
		"kueue mcad":                 {real: []string{"kueue", "mcad"}},
		"kueue@v0.1.0":               {real: []string{"kueue"}, version: "v0.1.0"},
		"kueue=bin/kueue":            {real: []string{"kueue"}, binary: binary},
		"kueue=src":                  {real: []string{"kueue"}, source: source},
		"all kueue@v0.1.0=bin/kueue": {real: []string{"kueue"}, all: true, version: "v0.1.0", binary: binary},
		"all kueue":                  {profiles: []string{"pinned.yaml"}, all: true, real: []string{"kueue"}, binary: binary},
		"kueue@v0.2.0":               {profiles: []string{"pinned.yaml"}, real: []string{"kueue"}, version: "v0.2.0"},
	} {
		t.Run(values, func(t *testing.T) {
			setup, err := Configure(in(dir, Options{Real: strings.Fields(values), Profiles: tc.profiles}))
			require.NoError(t, err)
			require.IsType(t, cluster.Local{}, setup.target(setup.Config, nil, nil))
			assert.Equal(t, tc.real, setup.Local().Real)
			assert.Equal(t, tc.all, setup.Local().All)
			kueue := setup.Components.Named("kueue")[0]
			want := profile.Release{Version: cmp.Or(tc.version, kueue.Version), Image: kueue.Image, Binary: tc.binary, Source: tc.source}
			assert.Equal(t, want, kueue.Profile.Release)
		})
	}
}

func TestRealIsRefused(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{"s/component.yaml": "name: closed\ncontrollers: [{deployment: manager}]\n"})
	for values, want := range map[string]string{
		"kuue":               `unknown component "kuue"; did you mean "kueue"?`,
		"kueue@":             "want all, NAME, NAME@VERSION or NAME=PATH",
		"kueue=":             "want all, NAME, NAME@VERSION or NAME=PATH",
		"kueue kueue@v0.1.0": "once for each component",
		"aws":                "aws cannot run as a process",
		"closed":             "give its program, as in --real=closed=PATH",
		"all":                "a fault of the fake, which --real replaces",
	} {
		t.Run(values, func(t *testing.T) {
			_, err := Configure(in(dir, Options{Real: strings.Fields(values), Scenarios: []string{"s"}, Faults: []string{"kueue/ignore-quota"}}))
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestLint(t *testing.T) {
	for name, tc := range map[string]struct {
		files               map[string]string
		dirs, profiles, err string
	}{
		"a component under the folder": {dirs: "stack"},
		"in the parent folder":         {dirs: "stack/tests"},
		"two folders up":               {dirs: "stack/tests/one"},
		"in a folder of its own":       {files: map[string]string{"lib/component.yaml": "name: other", "s/scenario.yaml": strings.Replace(needsMine, "mine", "other", 1)}, dirs: "lib s"},
		"the same file by two roots":   {files: map[string]string{"stack/lib/component.yaml": "name: other"}, dirs: "stack/lib stack/tests"},
		"in a folder that is not named": {
			files: map[string]string{"s/scenario.yaml": needsMine}, dirs: "s", err: `s/scenario.yaml:2: unknown component "mine"`,
		},
		"twice in one root": {
			files: map[string]string{"stack/tests/component.yaml": mine}, dirs: "stack",
			err: "stack/tests/component.yaml:1: the component mine is defined twice; it was first at stack/component.yaml:1",
		},
		"twice in two roots": {
			files: map[string]string{"lib/component.yaml": mine}, dirs: "stack lib",
			err: "lib/component.yaml:1: the component mine is also defined at stack/component.yaml:1",
		},
		"a misspelt key": {
			files: map[string]string{"stack/component.yaml": strings.Replace(mine, "source", "sorce", 1)}, dirs: "stack/tests",
			err: `stack/component.yaml:2: unknown key "sorce"; did you mean "source"?`,
		},
		"an unknown neighbour": {
			files: map[string]string{"stack/component.yaml": mine + "needs: [kuue]\n"}, dirs: "stack",
			err: `stack/component.yaml:4: unknown component "kuue"`,
		},
		"an unknown setting in a step": {
			files: map[string]string{"stack/tests/one/scenario.yaml": needsMine + "  - {restart: mine, with: {levl: 2}}\n"}, dirs: "stack",
			err: `stack/tests/one/scenario.yaml:5: mine has no setting "levl"; did you mean "level"?`,
		},
		"an unknown setting in a profile": {
			files: map[string]string{"profile.yaml": "components:\n  mine:\n    settings: {levl: 2}\n"}, dirs: "stack", profiles: "profile.yaml",
			err: `profile.yaml:3: mine has no setting "levl"`,
		},
		"a component and no scenario": {files: map[string]string{"lib/component.yaml": mine}, dirs: "lib", err: "no scenario.yaml under lib"},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{"stack/component.yaml": mine, "stack/tests/one/scenario.yaml": needsMine}
			maps.Copy(files, tc.files)
			var out strings.Builder
			err := List(in(testkit.WriteFiles(t, files), Options{Lint: true, Scenarios: strings.Fields(tc.dirs), Profiles: strings.Fields(tc.profiles)}), &out)
			if tc.err != "" {
				assert.ErrorContains(t, err, tc.err)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, "1 scenarios with 1 runs, and no problem found\n", out.String())
		})
	}
}

func TestAUsersComponentReplacesTheBuiltInOne(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{"s/component.yaml": "{name: jobset, version: v9.0.0}"})
	setup, err := Configure(in(dir, Options{Scenarios: []string{"s"}}))
	require.NoError(t, err)
	require.Len(t, setup.Components.Named("jobset"), 1)
	assert.Equal(t, "v9.0.0", setup.Profile.Components["jobset"].Version)
}

func TestASuitesOwnComponentsStayBesideOtherScenarios(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{"own/component.yaml": mine, "s/scenario.yaml": needsMine})
	plan, err := NewPlan(in(dir, Options{Scenarios: []string{"s"}, Suite: []scenario.Root{{Dir: filepath.Join(dir, "own"), Shown: "own"}}}))
	require.NoError(t, err)
	assert.Equal(t, []string{"mine"}, cluster.NeedsOf(plan.runs))
}

func TestWhatUpStarts(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{
		"operator/component.yaml": mine + "needs: [base]\n", "operator/profile.yaml": "components: {mine: {settings: {level: 7}}}",
		"library/component.yaml": "name: base", "kueue/component.yaml": "{name: kueue, version: v9.0.0}",
		"deep/er/component.yaml": "name: deeper", "plain/README": "",
	})
	for wanted, tc := range map[string]struct{ root, real, names, err string }{
		"./operator":                    {names: "base mine"},
		"operator":                      {names: "base mine"},
		"operator/component.yaml kueue": {names: "base kueue mine"},
		"jobset mine":                   {names: "base jobset mine"},
		"":                              {real: "mine=operator", names: "base mine"},
		". ../library":                  {root: "operator", names: "base mine"},
		"deeper":                        {err: `unknown component "deeper"`},
		"deep/er":                       {names: "deeper"},
		"./plain":                       {err: "./plain has no component"},
		"mien":                          {err: `did you mean "mine"?`},
	} {
		t.Run(wanted, func(t *testing.T) {
			setup, names, err := configureUp(in(filepath.Join(dir, tc.root), Options{Real: strings.Fields(tc.real)}), strings.Fields(wanted))
			if tc.err != "" {
				require.ErrorContains(t, err, tc.err)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, strings.Fields(tc.names), names)
			assert.NotEqual(t, "v9.0.0", setup.Profile.Components["kueue"].Version, "a file that was not named replaces no component")
			if slices.Contains(names, "mine") {
				assert.EqualValues(t, 7, setup.Profile.Components["mine"].Settings["level"])
			}
		})
	}
}

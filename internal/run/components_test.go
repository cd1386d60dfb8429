package run

import (
	"cmp"
	"flag"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/e2e-framework/pkg/envconf"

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

// parseIn parses a command that is typed in a folder.
func parseIn(t *testing.T, dir, args string) *Flags {
	t.Helper()
	set := flag.NewFlagSet("seatrial", flag.ContinueOnError)
	flags := Register(set, &redact.Secrets{})
	require.NoError(t, set.Parse(strings.Fields(args)))
	require.NoError(t, flags.Finish())
	flags.Root = dir
	return flags
}

func TestTheFormsOfReal(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{"bin/kueue": "", "src/go.mod": "", "pinned.yaml": "components: {kueue: {binary: bin/kueue}}"})
	binary, source := filepath.Join(dir, "bin/kueue"), filepath.Join(dir, "src")
	for args, tc := range map[string]struct {
		real                    []string
		all                     bool
		version, binary, source string
	}{
		"--real=kueue":                             {real: []string{"kueue"}},
		"--real=all":                               {all: true},
		"--real=kueue --real=mcad":                 {real: []string{"kueue", "mcad"}},
		"--real=kueue@v0.1.0":                      {real: []string{"kueue"}, version: "v0.1.0"},
		"--real=kueue=bin/kueue":                   {real: []string{"kueue"}, binary: binary},
		"--real=kueue=src":                         {real: []string{"kueue"}, source: source},
		"--real=all --real=kueue@v0.1.0=bin/kueue": {real: []string{"kueue"}, all: true, version: "v0.1.0", binary: binary},
		"--config=pinned.yaml --real=kueue":        {real: []string{"kueue"}, binary: binary},
		"--config=pinned.yaml --real=kueue@v0.1.0": {real: []string{"kueue"}, version: "v0.1.0"},
	} {
		t.Run(args, func(t *testing.T) {
			plan, err := Configure(parseIn(t, dir, args), Inputs{})
			require.NoError(t, err)
			require.IsType(t, cluster.Local{}, plan.target(nil))
			assert.Equal(t, tc.real, plan.Local().Real)
			assert.Equal(t, tc.all, plan.Local().All)
			kueue := plan.Components.Named("kueue")[0]
			want := profile.Release{Version: cmp.Or(tc.version, kueue.Version), Image: kueue.Image, Binary: tc.binary, Source: tc.source}
			assert.Equal(t, want, kueue.Profile.Release)
		})
	}
}

func TestRealIsRefused(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{"s/component.yaml": "name: closed\ncontrollers: [{deployment: manager}]\n"})
	for args, want := range map[string]string{
		"--real=kuue":                           `unknown component "kuue"; did you mean "kueue"?`,
		"--real=kueue@":                         "want all, NAME, NAME@VERSION or NAME=PATH",
		"--real=kueue=":                         "want all, NAME, NAME@VERSION or NAME=PATH",
		"--real=kueue --real=kueue@v0.1.0":      "once for each component",
		"--real=aws":                            "aws cannot run as a process",
		"--real=closed --scenarios=s":           "give its program, as in --real=closed=PATH",
		"--real=all --fault=kueue/ignore-quota": "a fault of the fake, which --real replaces",
	} {
		t.Run(args, func(t *testing.T) {
			_, err := Configure(parseIn(t, dir, args), Inputs{})
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestLint(t *testing.T) {
	for name, tc := range map[string]struct {
		files     map[string]string
		args, err string
	}{
		"a component under the folder": {args: "--scenarios=stack"},
		"in the parent folder":         {args: "--scenarios=stack/tests"},
		"two folders up":               {args: "--scenarios=stack/tests/one"},
		"in a folder of its own":       {files: map[string]string{"lib/component.yaml": "name: other", "s/scenario.yaml": strings.Replace(needsMine, "mine", "other", 1)}, args: "--scenarios=lib --scenarios=s"},
		"the same file by two roots":   {files: map[string]string{"stack/lib/component.yaml": "name: other"}, args: "--scenarios=stack/lib --scenarios=stack/tests"},
		"in a folder that is not named": {
			files: map[string]string{"s/scenario.yaml": needsMine}, args: "--scenarios=s", err: `s/scenario.yaml:2: unknown component "mine"`,
		},
		"twice in one root": {
			files: map[string]string{"stack/tests/component.yaml": mine}, args: "--scenarios=stack",
			err: "stack/tests/component.yaml:1: the component mine is defined twice; it was first at stack/component.yaml:1",
		},
		"twice in two roots": {
			files: map[string]string{"lib/component.yaml": mine}, args: "--scenarios=stack --scenarios=lib",
			err: "lib/component.yaml:1: the component mine is also defined at stack/component.yaml:1",
		},
		"a misspelt key": {
			files: map[string]string{"stack/component.yaml": strings.Replace(mine, "source", "sorce", 1)}, args: "--scenarios=stack/tests",
			err: `stack/component.yaml:2: unknown key "sorce"; did you mean "source"?`,
		},
		"an unknown neighbour": {
			files: map[string]string{"stack/component.yaml": mine + "needs: [kuue]\n"}, args: "--scenarios=stack",
			err: `stack/component.yaml:4: unknown component "kuue"`,
		},
		"an unknown setting in a step": {
			files: map[string]string{"stack/tests/one/scenario.yaml": needsMine + "  - {restart: mine, with: {levl: 2}}\n"}, args: "--scenarios=stack",
			err: `stack/tests/one/scenario.yaml:5: mine has no setting "levl"; did you mean "level"?`,
		},
		"an unknown setting in a profile": {
			files: map[string]string{"profile.yaml": "components:\n  mine:\n    settings: {levl: 2}\n"}, args: "--scenarios=stack --config=profile.yaml",
			err: `profile.yaml:3: mine has no setting "levl"`,
		},
		"a component and no scenario": {files: map[string]string{"lib/component.yaml": mine}, args: "--scenarios=lib", err: "no scenario.yaml under lib"},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{"stack/component.yaml": mine, "stack/tests/one/scenario.yaml": needsMine}
			maps.Copy(files, tc.files)
			var out strings.Builder
			asked, err := Command(parseIn(t, testkit.WriteFiles(t, files), "--lint "+tc.args), Inputs{}, envconf.New(), &out)
			assert.True(t, asked)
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
	plan, err := Configure(parseIn(t, dir, "--scenarios=s"), Inputs{})
	require.NoError(t, err)
	require.Len(t, plan.Components.Named("jobset"), 1)
	assert.Equal(t, "v9.0.0", plan.Profile.Components["jobset"].Version)
}

func TestASuitesOwnComponentsStayBesideOtherScenarios(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{"own/component.yaml": mine, "s/scenario.yaml": needsMine})
	inputs := Inputs{Own: []scenario.Root{{Dir: filepath.Join(dir, "own"), Shown: "own"}}}
	plan, err := Configure(parseIn(t, dir, "--scenarios=s"), inputs)
	require.NoError(t, err)
	require.NoError(t, plan.Select(inputs, envconf.New()))
	assert.Equal(t, []string{"mine"}, cluster.NeedsOf(plan.runs))
}

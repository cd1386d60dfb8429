package component_test

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/tests/testcomponent"
)

func TestTheManifestsOfAnotherRelease(t *testing.T) {
	files := map[string]string{}
	for _, name := range []string{"all.yaml", "new.yaml", "config/a", "chart/a", "cmd/a", "old/all.yaml", "old/config/a", "old/chart/a", "old/cmd/a", "bare/a"} {
		files[name] = ""
	}
	const needsOwn = "it needs a source folder with its manifests"
	for name, tc := range map[string]struct {
		install, program, previous string
		want                       []string
		shares, refusal            string
	}{
		"a file":                  {install: "manifests: [all.yaml]", want: []string{"old/all.yaml"}},
		"a kustomization":         {install: "kustomize: config", want: []string{"old/config"}},
		"an inline kustomization": {install: "kustomization: {resources: [config]}", want: []string{"old/config"}},
		"a chart":                 {install: "chart: chart", want: []string{"old/chart"}},
		"beside a URL":            {install: "manifests: [all.yaml, 'https://example.com/a']", want: []string{"old/all.yaml", "https://example.com/a"}},
		"above the source":        {install: "kustomize: config", program: "source: cmd", previous: "source: old/cmd", want: []string{"old/config"}},
		"beside a built program":  {install: "kustomize: config", program: "binary: manager", want: []string{"old/config"}},
		"in a module":             {install: "module: example.com/m, kustomize: config", want: []string{"config"}},
		"by version":              {install: "manifests: ['{version}.yaml']", previous: "version: v1, source: bare", want: []string{"v1.yaml"}},
		"a program and a version": {install: "module: example.com/m, kustomize: config", previous: "version: v1, binary: old", want: []string{"config"}},
		"no manifests at all":     {previous: "binary: old"},
		"a bare program":          {install: "kustomize: config", previous: "binary: old", want: []string{"config"}, shares: needsOwn},
		"a bare image":            {install: "kustomize: config", previous: "version: v1", want: []string{"config"}, shares: needsOwn},
		"a program for a module":  {install: "module: example.com/m, kustomize: config", previous: "binary: old", want: []string{"config"}, shares: needsOwn},
		"two folders, one config": {install: "kustomize: config", program: "source: cmd", previous: "source: bare", want: []string{"config"}, shares: needsOwn},
		"one file is missing":     {install: "manifests: [all.yaml, new.yaml]", want: []string{"old/all.yaml", "new.yaml"}, shares: "old/new.yaml"},
		"all are missing":         {install: "kustomize: config", previous: "source: bare", want: []string{"config"}, shares: "bare/config", refusal: "bare/config"},
	} {
		t.Run(name, func(t *testing.T) {
			text := strings.NewReplacer("INSTALL", tc.install, "PROGRAM", cmp.Or(tc.program, "source: ."), "PREVIOUS", cmp.Or(tc.previous, "source: old")).
				Replace("{name: mine, version: v2, install: {INSTALL}, controllers: [{deployment: d, PROGRAM}], releases: {here: {source: .}, previous: {PREVIOUS}}}")
			c := testcomponent.Load(t, text, files)
			previous, err := c.Profile.ReleaseNamed("previous")
			require.NoError(t, err)
			var got []string
			dir := c.Releases["here"].Source
			for _, location := range c.Profile.Install.Locations() {
				got = append(got, strings.TrimPrefix(c.Locate(location, previous), dir+string(os.PathSeparator)))
				assert.NotContains(t, c.Locate(location, c.Profile.Release), "/old/")
			}
			assert.Equal(t, tc.want, got)
			assert.Equal(t, tc.shares == "", c.SharesManifests(previous) == "")
			assert.Contains(t, c.SharesManifests(previous), tc.shares)
			if err := c.CheckManifests("previous", previous); tc.refusal == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, tc.refusal)
			}
		})
	}
}

func TestManifestsComeFromTheSourceFolderUnderTest(t *testing.T) {
	c := testcomponent.Load(t, "{name: mine, install: {manifests: [all.yaml]}, controllers: [{deployment: d, source: .}]}", map[string]string{"fork/all.yaml": "", "fork/own.yaml": ""})
	dir := c.Profile.Source
	c.Profile.Source = filepath.Join(dir, "fork")
	assert.Equal(t, filepath.Join(dir, "fork/all.yaml"), c.Locate(c.Profile.Install.Manifests[0], c.Profile.Release))

	c.Profile.Install.Manifests = []string{filepath.Join(dir, "own.yaml")}
	assert.Equal(t, filepath.Join(dir, "own.yaml"), c.Locate(c.Profile.Install.Manifests[0], c.Profile.Release), "the profile's own manifests stay")
}

package component

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func TestReplacementsBelongToOneVersion(t *testing.T) {
	c := mustLoad(t, `name: queue
version: v1.0.0
replace: {m/apis: v1.0.1}
releases: {next: {version: v2.0.0, replace: {m/apis: v2.0.2}}}
install: {module: m}
controllers: [{deployment: a, package: m/a}, {deployment: b, package: m/b, image: example.com/b}]
`)[0]
	for name, tc := range map[string]struct {
		release profile.Release
		want    profile.Replacements
	}{
		"the file's version":          {c.Profile.Release, "m/apis@v1.0.1"},
		"the version of a release":    {profile.Release{Version: "v2.0.0"}, "m/apis@v2.0.2"},
		"a version that is not known": {profile.Release{Version: "v3.0.0"}, ""},
		"a profile's own":             {profile.Release{Version: "v1.0.0", Replace: "m/apis@v9.0.0"}, "m/apis@v9.0.0"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, tc.want, c.Program(1, tc.release).Replace)
			assert.Equal(t, "example.com/b:"+tc.release.Version, c.ImageOf(1, tc.release))
		})
	}
}

func TestWhichProgramsAreInstrumented(t *testing.T) {
	c := mustLoad(t, "name: q\nversion: v1.0.0\ncontrollers: [{deployment: a, source: .}, {deployment: b, module: m, package: m}, {deployment: c, binary: c}]")[0]
	for build, want := range map[Build][]string{
		{}:                                     {"false false", "false false", "false false"},
		{Race: true, CoverSource: true}:        {"true true", "true false", "false false"},
		{CoverSource: true, CoverModule: true}: {"false true", "false true", "false false"},
	} {
		c.Build = build
		for index := range c.Controllers {
			program := c.Program(index, c.Profile.Release)
			assert.Equal(t, want[index], fmt.Sprint(program.Race, program.Cover), "%+v, controller %d", build, index)
		}
	}
}

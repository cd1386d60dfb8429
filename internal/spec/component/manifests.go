package component

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Locate resolves a path or URL from the install field for a release. If install names a module, the result is a path inside that module.
// If the release is built from another source folder, the same relative path in that folder is used, provided that it exists.
func (c *Component) Locate(location string, release profile.Release) string {
	located := c.withVersion(location, release)
	if moved, _ := c.inFolder(located, release); moved != "" {
		if _, err := os.Stat(moved); err == nil {
			return moved
		}
	}
	return located
}

func (c *Component) withVersion(location string, release profile.Release) string {
	return strings.ReplaceAll(location, "{version}", cmp.Or(release.Version, c.Profile.Version))
}

// sourceFolder returns the source folder that goes with the paths in the install field, or "" if the program is not built from a folder.
func (c *Component) sourceFolder() string {
	if !slices.Equal(c.Profile.Install.Locations(), c.Install.Locations()) || len(c.Controllers) == 0 {
		return c.Profile.Source
	}
	return c.Controllers[0].Source
}

// inFolder maps a path to the same relative path in a release's source folder, or returns "" if it cannot.
// inside is false if the result lies outside that folder.
// If the component itself has no source folder, the path is taken relative to the folder of its component.yaml.
func (c *Component) inFolder(path string, release profile.Release) (moved string, inside bool) {
	if release.Source == "" || c.Profile.Install.Module != "" || profile.IsURL(path) {
		return "", false
	}
	relative, err := filepath.Rel(cmp.Or(c.sourceFolder(), c.dir), path)
	if err != nil {
		return "", false
	}
	return filepath.Join(release.Source, relative), filepath.IsLocal(relative)
}

// MissingManifests returns the install paths that are missing from a release's source folder. The component's own manifests are used in their place.
func (c *Component) MissingManifests(release profile.Release) (missing []string) {
	for _, location := range c.Profile.Install.Locations() {
		located := c.withVersion(location, release)
		isOwn := located != c.withVersion(location, c.Profile.Release)
		if moved, inside := c.inFolder(located, release); inside && !isOwn && c.Locate(location, release) != moved {
			missing = append(missing, moved)
		}
	}
	return missing
}

// CheckManifests returns an error if the component keeps its manifests in its source folder, and another release's folder has none of them.
func (c *Component) CheckManifests(name string, release profile.Release) error {
	missing := c.MissingManifests(release)
	bringsSome := slices.ContainsFunc(c.Profile.Install.Locations(), func(location string) bool {
		return c.Locate(location, release) != c.withVersion(location, c.Profile.Release)
	})
	if len(missing) == 0 || bringsSome || c.sourceFolder() == "" {
		return nil
	}
	return c.Errorf("the release %s of %s is built from a folder, and must bring its manifests, but there is no %s", name, c.Name, strings.Join(missing, " or "))
}

// SharesManifests returns the reason why another release uses the manifests of the release under test, or "" if it has its own.
func (c *Component) SharesManifests(release profile.Release) string {
	install, current := c.Profile.Install, c.Profile.Release
	if install.IsEmpty() && len(c.ExtraManifests) == 0 {
		return ""
	}
	if missing := c.MissingManifests(release); len(missing) > 0 {
		return fmt.Sprintf("there is no %s", strings.Join(missing, " or "))
	}
	differs := slices.ContainsFunc(install.Locations(), func(location string) bool { return c.Locate(location, release) != c.Locate(location, current) })
	if install.Module != "" {
		differs = differs || cmp.Or(release.Source, release.Version) != cmp.Or(current.Source, current.Version)
	}
	if differs && release.Source+release.Version != "" {
		return ""
	}
	return "it needs a source folder with its manifests, or a version that install.module or {version} in install refers to"
}

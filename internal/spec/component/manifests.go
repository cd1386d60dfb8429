package component

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Locate returns where a release has one of the paths or URLs of install. For a module, the result is a path inside it.
// A release that is built from another folder has its manifests at the same place in that folder, if they exist there.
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

// sourceFolder is the folder of the program that the paths of install were written for. It is empty if that program has none.
func (c *Component) sourceFolder() string {
	if !reflect.DeepEqual(c.Profile.Install.Locations(), c.Install.Locations()) || len(c.Controllers) == 0 {
		return c.Profile.Source
	}
	return c.Controllers[0].Source
}

// inFolder returns the place of a path in a release's folder, or "" if there is none. Inside is false if the path lies outside that folder.
// If the component itself is not built from a folder, the release's folder stands for the one that holds the component.yaml.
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

// MissingManifests returns the paths of install that a release's folder should have and lacks. The component's own are used for them.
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

// CheckManifests refuses another release whose folder has none of the manifests, although the component keeps them in its source.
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

// SharesManifests says in which way another release has the manifests of the one under test, or returns "" if it has its own.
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

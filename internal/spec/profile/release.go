package profile

import (
	"fmt"
	"strings"
)

// CurrentRelease names the version under test.
const CurrentRelease = "current"

// ReleaseNamed returns one of the component's releases. "current" and "" mean the release under test.
func (c Component) ReleaseNamed(name string) (Release, error) {
	if name == "" || name == CurrentRelease {
		return c.Release, nil
	}
	release, ok := c.Releases[name]
	if !ok {
		return release, fmt.Errorf("the profile names no release %q", name)
	}
	if release.Image == "" && release.Version != "" && !hasTag(c.Image) {
		release.Image = c.Image
	}
	return release, nil
}

// IsSameAs reports whether two releases are the same one. The replacements do not count, because they only make a version buildable.
func (r Release) IsSameAs(other Release) bool {
	r.Replace = other.Replace
	return r == other
}

// TaggedImage returns the release's image with its tag, or "" if the release has no image.
func (r Release) TaggedImage() string {
	if r.Image == "" || r.Version == "" || hasTag(r.Image) {
		return r.Image
	}
	return r.Image + ":" + r.Version
}

func hasTag(image string) bool {
	return strings.ContainsAny(image[strings.LastIndex(image, "/")+1:], ":@")
}

package profile

import (
	"path"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Environment describes the software that replaces a container image: that of a pod under --run-pods, or that of a controller. The machine's /usr is mounted too, for a shell and tools.
type Environment struct {
	Conda    []string          `json:"conda,omitempty" jsonschema_description:"Packages from conda-forge, which are installed once."`
	Pip      []string          `json:"pip,omitempty" jsonschema_description:"Arguments of pip install, which runs once after conda. The conda packages must include Python."`
	Dir      string            `json:"dir,omitempty" jsonschema_description:"A folder of your own, such as a virtual environment. Its bin comes first on PATH."`
	Command  []string          `json:"command,omitempty" jsonschema_description:"The image's entry point, for a container without a command."`
	Env      map[string]string `json:"env,omitempty" jsonschema_description:"The image's environment variables."`
	User     int64             `json:"user,omitempty" jsonschema:"minimum=0" jsonschema_description:"The UID of the image's user, who gets a home directory. The default is root."`
	Mounts   map[string]string `json:"mounts,omitempty" jsonschema_description:"Files and folders of this machine, by their paths in the container. They are read-only."`
	Datasets []string          `json:"datasets,omitempty" jsonschema:"enum=mnist" jsonschema_description:"Built-in samples, each at /datasets/NAME."`
}

// EnvironmentOf returns the key of an image's environment. It tries the full reference, then without the digest, then without the tag too.
func EnvironmentOf[T any](environments map[string]T, image string) (key string, found bool) {
	name, _, _ := strings.Cut(image, "@")
	untagged := name
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		untagged = name[:colon]
	}
	for _, key := range []string{image, name, untagged} {
		if _, found := environments[key]; found {
			return key, true
		}
	}
	return "", false
}

func (p Profile) checkEnvironments(document *yamlfile.Node) error {
	for image, environment := range p.Environments {
		if err := environment.Check(document.Get("environments", image)); err != nil {
			return err
		}
	}
	return nil
}

// Check validates an environment, which was read from the node.
func (e Environment) Check(node *yamlfile.Node) error {
	if len(e.Pip) > 0 && len(e.Conda) == 0 {
		return node.Get("pip").Errorf("pip needs a Python to install into; add one under conda, such as python=3.11")
	}
	for _, dataset := range node.Get("datasets").List() {
		if dataset.Text() != "mnist" {
			return dataset.Errorf("unknown dataset %q; the only one is mnist", dataset.Text())
		}
	}
	for inside := range e.Mounts {
		if !path.IsAbs(inside) {
			return node.Get("mounts", inside).Errorf("%s is a path in the container, and must begin with a slash", inside)
		}
	}
	return nil
}

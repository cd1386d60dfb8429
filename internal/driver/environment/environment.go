// Package environment installs the folders that replace images when pods run as processes.
package environment

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Set has the installed environments, under the same keys as in the profile.
type Set map[string]Installed

// Installed is an environment that is ready, or has a Problem.
type Installed struct {
	// The embedded Mounts field also includes the folders in Path, and the datasets.
	profile.Environment
	// Path lists the folders to put on the container's PATH.
	Path    []string
	Problem string
}

// Install installs the environments that are wanted. A failure affects only the pods that use that environment.
func Install(ctx context.Context, all map[string]profile.Environment, wanted func(key string) bool) (Set, error) {
	set := Set{}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		installed := Installed{Problem: "it was not installed, because no selected scenario names the image"}
		if wanted(key) {
			var err error
			if installed, err = InstallOne(ctx, all[key]); err != nil {
				progress.Say("the environment for %s cannot be installed, so its pods will fail", key)
				installed.Problem = err.Error()
			}
		}
		set[key] = installed
	}
	return set, context.Cause(ctx)
}

// Variables returns the variables that the environment gives a container, including its PATH.
func (i Installed) Variables() map[string]string {
	env := map[string]string{"PATH": strings.Join(append(slices.Clone(i.Path), "/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"), ":")}
	maps.Copy(env, i.Env)
	return env
}

// For returns the environment of an image.
func (s Set) For(image string) (Installed, error) {
	key, found := profile.EnvironmentOf(s, image)
	switch {
	case !found:
		return Installed{}, fmt.Errorf("the image %s has no environment; give it one under environments in the profile", image)
	case s[key].Problem != "":
		return Installed{}, fmt.Errorf("the image %s has no environment: %s", image, s[key].Problem)
	}
	return s[key], nil
}

// InstallOne installs an environment, unless an earlier run has done so.
func InstallOne(ctx context.Context, wanted profile.Environment) (Installed, error) {
	installed := Installed{Environment: wanted}
	installed.Mounts = map[string]string{}
	maps.Copy(installed.Mounts, wanted.Mounts)
	// Mount an installation prefix at the same path in the container, because its scripts contain that absolute path.
	addPrefix := func(dir string) {
		installed.Path, installed.Mounts[dir] = append(installed.Path, filepath.Join(dir, "bin")), dir
	}
	if wanted.Dir != "" {
		addPrefix(wanted.Dir)
	}
	if len(wanted.Conda) > 0 {
		prefix, err := installPackages(ctx, wanted)
		if err != nil {
			return installed, err
		}
		addPrefix(prefix)
	}
	if slices.Contains(wanted.Datasets, "mnist") {
		sample, err := mnistSample(ctx)
		if err != nil {
			return installed, err
		}
		installed.Mounts["/datasets/mnist"] = sample
	}
	for _, source := range installed.Mounts {
		if _, err := os.Stat(source); err != nil {
			return installed, err
		}
	}
	return installed, nil
}

func installPackages(ctx context.Context, wanted profile.Environment) (prefix string, _ error) {
	name := fmt.Sprintf("environment-%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q", wanted.Conda, wanted.Pip)))
	return cache.Ensure(ctx, name, "installing "+strings.Join(slices.Concat(wanted.Conda, wanted.Pip), " "), func(dir string) error {
		if err := cache.CreatePrefix(ctx, dir, wanted.Conda...); err != nil || len(wanted.Pip) == 0 {
			return err
		}
		_, err := cache.Output(exec.CommandContext(ctx, filepath.Join(dir, "bin", "python"), append([]string{"-m", "pip", "install", "--quiet"}, wanted.Pip...)...))
		return err
	})
}

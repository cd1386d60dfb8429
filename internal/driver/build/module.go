package build

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

var fixedVersion = regexp.MustCompile(`^(v\d+\.\d+\.\d+\S*|[0-9a-f]{7,40})$`)

// IsFixed reports whether a module's version always means the same files, as a release or a commit does and a branch does not.
func IsFixed(version string) bool { return fixedVersion.MatchString(version) }

// ModuleDir downloads a Go module, and returns its folder. It does not need the go command if an earlier download still exists.
func ModuleDir(ctx context.Context, module, version string) (string, error) {
	isCurrent := func(dir string) bool {
		_, err := os.Stat(dir)
		return err == nil && IsFixed(version)
	}
	return cache.Remembered("folder-"+module+"@"+version, isCurrent, func() (string, error) {
		out, err := cache.Output(goCommand(ctx, "mod", "download", "-json", "--", module+"@"+version))
		if err != nil {
			return "", err
		}
		var found struct{ Dir string }
		err = json.Unmarshal(out, &found)
		return found.Dir, err
	})
}

// fromModule builds inside the module's folder, because go install refuses a go.mod that has replace lines.
func fromModule(ctx context.Context, program component.Program) (string, error) {
	name, file := program.Package+"@"+program.Version, path.Base(program.Package)
	if wantsRace() {
		name += "-with-race-detector"
	}
	dir, err := cache.Ensure(ctx, name, "building "+name+", which takes minutes", func(dir string) error {
		source, err := ModuleDir(ctx, program.Module, program.Version)
		if err != nil {
			return err
		}
		modfile, err := writableModfile(ctx, source, program.Version, filepath.Join(dir, ".module"))
		if err != nil {
			return err
		}
		command := releaseBuild(ctx, "-mod=mod", "-modfile="+modfile, "-o", filepath.Join(dir, file), "--", program.Package)
		command.Dir = source
		_, err = cache.Output(command)
		return err
	})
	return filepath.Join(dir, file), err
}

// writableModfile copies a module's go.mod and go.sum to a folder. It drops each replace line that points at a folder,
// because a downloaded module contains no other modules. The version that go.mod requires is used instead.
// If that version is only a placeholder, the two modules are released together, so this module's version is used.
func writableModfile(ctx context.Context, source, version, dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(source, name))
		if err != nil && (name == "go.mod" || !errors.Is(err, fs.ErrNotExist)) {
			return "", err
		}
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o644); err != nil {
			return "", err
		}
	}
	modfile := filepath.Join(dir, "go.mod")
	out, err := cache.Output(goCommand(ctx, "mod", "edit", "-json", modfile))
	if err != nil {
		return "", err
	}
	var parsed struct {
		Require []struct{ Path, Version string }
		Replace []struct {
			Old, New struct{ Path, Version string }
		}
	}
	if err := json.Unmarshal(out, &parsed); err != nil {
		return "", err
	}
	args := []string{"mod", "edit", "-fmt"}
	dropped := map[string]bool{}
	for _, replace := range parsed.Replace {
		if replace.New.Version == "" {
			dropped[replace.Old.Path] = true
			args = append(args, "-dropreplace="+strings.TrimSuffix(replace.Old.Path+"@"+replace.Old.Version, "@"))
		}
	}
	for _, required := range parsed.Require {
		if required.Version == "v0.0.0" && dropped[required.Path] || required.Version == "v0.0.0-00010101000000-000000000000" {
			args = append(args, "-require="+required.Path+"@"+version)
		}
	}
	_, err = cache.Output(goCommand(ctx, append(args, modfile)...))
	return modfile, err
}

package build

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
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
	if program.Race {
		name += "-with-race-detector"
	}
	if program.Cover {
		name += "-with-coverage"
	}
	if program.Replace != "" {
		name += fmt.Sprintf("-replaced-%.4x", sha256.Sum256([]byte(program.Replace)))
	}
	dir, err := cache.Ensure(ctx, name, "building "+name+", which takes minutes", func(dir string) error {
		source, err := ModuleDir(ctx, program.Module, program.Version)
		if err != nil {
			return err
		}
		modfile, dropped, err := writableModfile(ctx, source, program, filepath.Join(dir, ".module"))
		if err != nil {
			return err
		}
		command := releaseBuild(ctx, program, "-mod=mod", "-modfile="+modfile, "-o", filepath.Join(dir, file), "--", program.Package)
		command.Dir = source
		_, err = cache.Output(command)
		return explainDropped(err, program, dropped)
	})
	return filepath.Join(dir, file), err
}

// explainDropped adds advice to the error of a build that names a module whose replace line was dropped. dropped has the folder of each such module.
func explainDropped(err error, program component.Program, dropped map[string]string) error {
	for _, module := range slices.Sorted(maps.Keys(dropped)) {
		if err != nil && strings.Contains(err.Error(), module) {
			return fmt.Errorf("%w\nthe go.mod of %s@%s has the line \"replace %s => %s\", which was dropped because a downloaded module holds no other; "+
				"give a published version as replace: {%[4]s: VERSION} beside the component's version, or build from a checkout with source",
				err, program.Module, program.Version, module, dropped[module])
		}
	}
	return err
}

// writableModfile copies a module's go.mod and go.sum to a folder. It drops each replace line that points at a folder,
// because a downloaded module contains no other modules. The version that go.mod requires is used instead.
// If that version is only a placeholder, the two modules are released together, so this module's version is used.
// The program's replacements override both. The result dropped has the folder of each module that was dropped and not replaced.
func writableModfile(ctx context.Context, source string, program component.Program, dir string) (modfile string, dropped map[string]string, _ error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", nil, err
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(source, name))
		if err != nil && (name == "go.mod" || !errors.Is(err, fs.ErrNotExist)) {
			return "", nil, err
		}
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o644); err != nil {
			return "", nil, err
		}
	}
	modfile = filepath.Join(dir, "go.mod")
	out, err := cache.Output(goCommand(ctx, "mod", "edit", "-json", modfile))
	if err != nil {
		return "", nil, err
	}
	var parsed struct {
		Require []struct{ Path, Version string }
		Replace []struct {
			Old, New struct{ Path, Version string }
		}
	}
	if err := json.Unmarshal(out, &parsed); err != nil {
		return "", nil, err
	}
	args := []string{"mod", "edit", "-fmt"}
	dropped = map[string]string{}
	for _, replace := range parsed.Replace {
		if replace.New.Version == "" {
			dropped[replace.Old.Path] = replace.New.Path
			args = append(args, "-dropreplace="+strings.TrimSuffix(replace.Old.Path+"@"+replace.Old.Version, "@"))
		}
	}
	replacements := program.Replace.All()
	for _, required := range parsed.Require {
		if version := replacements[required.Path]; version != "" {
			args = append(args, "-require="+required.Path+"@"+version, "-replace="+required.Path+"="+required.Path+"@"+version)
			delete(replacements, required.Path)
			delete(dropped, required.Path)
		} else if required.Version == "v0.0.0" && dropped[required.Path] != "" || required.Version == "v0.0.0-00010101000000-000000000000" {
			args = append(args, "-require="+required.Path+"@"+program.Version)
		}
	}
	if unknown := slices.Sorted(maps.Keys(replacements)); len(unknown) > 0 {
		return "", nil, fmt.Errorf("replace names %s, which %s@%s does not require", unknown[0], program.Module, program.Version)
	}
	_, err = cache.Output(goCommand(ctx, append(args, modfile)...))
	return modfile, dropped, err
}

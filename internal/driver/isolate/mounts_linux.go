package isolate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// mountRoot completes the pod's root with the machine's files. The mounts exist only in this namespace,
// so removing the root from outside cannot reach those files.
func mountRoot(spec Spec) error {
	if err := mirror(spec, "/"); err != nil {
		return err
	}
	// The program may lie under a private path, such as /tmp.
	if _, err := os.Stat(filepath.Join(spec.Root, spec.Program)); err == nil {
		return nil
	}
	return bind(spec.Program, filepath.Join(spec.Root, spec.Program), false)
}

// mirror gives a folder of the root each entry of the machine's folder that it lacks, and descends where both have a folder.
func mirror(spec Spec, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		source := filepath.Join(dir, entry.Name())
		target := filepath.Join(spec.Root, source)
		own, statErr := os.Lstat(target)
		switch {
		case slices.Contains(spec.Private, source):
		case statErr == nil && own.IsDir() && entry.IsDir():
			err = mirror(spec, source)
		case statErr == nil:
		case entry.Type() == fs.ModeSymlink:
			err = copyLink(source, target)
		default:
			err = bind(source, target, entry.IsDir())
		}
		// What this user cannot see outside is missing inside too.
		if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func copyLink(source, target string) error {
	destination, err := os.Readlink(source)
	if err != nil {
		return err
	}
	return os.Symlink(destination, target)
}

func bind(source, target string, isDir bool) error {
	err := os.MkdirAll(filepath.Dir(target), 0o755)
	if err != nil {
		return err
	}
	if isDir {
		err = os.Mkdir(target, 0o755)
	} else {
		err = os.WriteFile(target, nil, 0o644)
	}
	if err != nil {
		return err
	}
	if err := unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return fmt.Errorf("mounting %s: %w", source, err)
	}
	return nil
}

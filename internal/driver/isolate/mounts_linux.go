package isolate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// mountAll makes the mounts. They exist only in this namespace, so removing the root from outside cannot delete their sources.
func (s Spec) mountAll() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	existing, err := mountPoints()
	if err != nil {
		return err
	}
	if s.Root != "" {
		// The root must be a mount point, so that it can become read-only.
		if err := unix.Mount(s.Root, s.Root, "", unix.MS_BIND, ""); err != nil {
			return err
		}
	}
	for _, m := range s.Mounts {
		err := m.mount(s.Root)
		if m.Optional && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)) {
			continue
		}
		if err == nil && m.ReadOnly {
			err = m.makeReadOnly(s.Root, existing)
		}
		if err != nil {
			return fmt.Errorf("mounting %s: %w", m.Target, err)
		}
	}
	if s.ReadOnlyRoot {
		return remountReadOnly(s.Root)
	}
	return nil
}

func (m Mount) mount(root string) error {
	flags, isDir := uintptr(unix.MS_NOSUID), true
	if m.Type == "" {
		source, err := os.Stat(m.Source)
		if err != nil {
			return err
		}
		flags, isDir = unix.MS_BIND|unix.MS_REC, source.IsDir()
	}
	if root != "" {
		if err := createMountPoint(root, filepath.Join(".", m.Target), isDir); err != nil {
			return err
		}
	}
	return unix.Mount(cmp.Or(m.Source, m.Type), filepath.Join(root, m.Target), m.Type, flags, m.Options)
}

// createMountPoint creates the file or folder to mount on. It rejects a symbolic link that leads out of root, because a pod may leave one in a volume.
func createMountPoint(root, name string, isDir bool) error {
	inside, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer inside.Close()
	if _, err := inside.Stat(name); err == nil {
		return nil
	}
	if isDir {
		return inside.MkdirAll(name, 0o755)
	}
	return errors.Join(inside.MkdirAll(filepath.Dir(name), 0o755), inside.WriteFile(name, nil, 0o644))
}

// makeReadOnly remounts a mount and each mount below it as read-only, one by one, because a remount is never recursive.
func (m Mount) makeReadOnly(root string, mountPoints []string) error {
	source, err := filepath.EvalSymlinks(m.Source)
	if err != nil {
		return err
	}
	for _, point := range mountPoints {
		if below, isBelow := strings.CutPrefix(point, source+"/"); isBelow {
			// Ignore the error, which occurs for a mount that another mount hides, or that this user cannot reach.
			_ = remountReadOnly(filepath.Join(root, m.Target, below))
		}
	}
	return remountReadOnly(filepath.Join(root, m.Target))
}

func remountReadOnly(target string) error {
	var stats unix.Statfs_t
	if err := unix.Statfs(target, &stats); err != nil {
		return err
	}
	// Keep these flags, because a user namespace is not allowed to clear them.
	locked := uintptr(stats.Flags) & (unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC)
	return unix.Mount("", target, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|locked, "")
}

func mountPoints() (points []string, _ error) {
	table, err := os.ReadFile("/proc/self/mounts")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		points = append(points, unescape.Replace(strings.Split(line, " ")[1]))
	}
	return points, err
}

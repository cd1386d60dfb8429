package driver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/driver/process"
)

// sharedMemorySize is the size of /dev/shm that container runtimes give a pod.
const sharedMemorySize = 64 << 20

// machinePaths are all that a container sees of this machine, besides its environment. They are read-only.
var machinePaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib64", "/sys",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/os-release", "/etc/protocols", "/etc/services", "/etc/ssl",
}

// containerStart is one start of a workload's container.
type containerStart struct {
	// wrapper is bubblewrap with its options.
	wrapper []string
	// env is bubblewrap's own environment, which it passes on. On its command line, every user of the machine could read the values.
	env []string
	log string
	// process is bubblewrap's, which passes on no signal. program is the container's first, or nil if that never began.
	process *process.Process
	program *os.Process
}

// command returns one that sees the container's files and variables, and has a PID namespace of its own.
func (s *containerStart) command(ctx context.Context, words []string, options ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, s.wrapper[0], slices.Concat(s.wrapper[1:], options, []string{"--"}, words)...)
	command.Env = s.env
	return command
}

// start runs the container's command in a fresh root.
func (c *workloadContainer) start(id identity, env map[string]string, restarts int32) (*containerStart, error) {
	root := filepath.Join(c.dir, fmt.Sprintf("%s-%d", c.spec.Name, restarts))
	mounts, err := c.mountOptions(root, id, env)
	if err != nil {
		return nil, err
	}
	variables, envOptions := c.environ(id, env)
	start := &containerStart{log: root + ".log", env: variables, wrapper: slices.Concat(
		[]string{c.nodes.Environments.Bubblewrap, "--unshare-user", "--unshare-pid", "--as-pid-1", "--die-with-parent", "--new-session"},
		[]string{"--cap-drop", "ALL", "--uid", fmt.Sprint(id.user), "--gid", fmt.Sprint(id.group), "--chdir", cmp.Or(c.spec.WorkingDir, id.home())},
		mounts, envOptions,
	)}
	words := slices.Clone(c.spec.Command)
	if len(words) == 0 {
		words = slices.Clone(c.environment.Command)
	}
	words = append(words, c.spec.Args...)
	for i := range words {
		words[i] = expand(words[i], env)
	}
	info, infoWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer info.Close()
	command := start.command(context.Background(), words, "--info-fd", "3")
	command.ExtraFiles = []*os.File{infoWriter}
	err = c.network.Do(func() (err error) {
		start.process, err = c.nodes.Workspace.Start(command, start.log)
		return err
	})
	if err := errors.Join(err, infoWriter.Close()); err != nil {
		return nil, err
	}
	var child struct {
		PID int `json:"child-pid"`
	}
	if json.NewDecoder(info).Decode(&child) == nil {
		start.program, _ = os.FindProcess(child.PID)
	}
	return start, nil
}

// environ returns the container's variables, with none of the user's own. Those that would act on bubblewrap's
// dynamic linker are returned as its options instead.
func (c *workloadContainer) environ(id identity, own map[string]string) (variables, options []string) {
	host, port, _ := net.SplitHostPort(podAPIAddress)
	env := map[string]string{
		"PATH": strings.Join(append(slices.Clone(c.environment.Path), "/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"), ":"),
		"HOME": id.home(), "HOSTNAME": c.hostname(), "KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": port,
		"KUBERNETES_SERVICE_PORT_HTTPS": port, "KUBERNETES_PORT": "tcp://" + podAPIAddress,
	}
	maps.Copy(env, c.environment.Env)
	maps.Copy(env, own)
	for name, value := range env {
		if strings.HasPrefix(name, "LD_") {
			options = append(options, "--setenv", name, value)
		} else {
			variables = append(variables, name+"="+value)
		}
	}
	return variables, options
}

func (c *workloadContainer) mountOptions(root string, id identity, env map[string]string) ([]string, error) {
	if err := (podFiles{root: root}).writeFile("etc/passwd", id.passwd()); err != nil {
		return nil, err
	}
	options := []string{
		"--bind", root, "/", "--proc", "/proc", "--dev", "/dev", "--size", fmt.Sprint(sharedMemorySize), "--tmpfs", "/dev/shm",
		"--dir", "/tmp", "--dir", id.home(), "--dir", cmp.Or(c.spec.WorkingDir, "/"),
	}
	readOnly := c.spec.SecurityContext != nil && ptr.Deref(c.spec.SecurityContext.ReadOnlyRootFilesystem, false)
	if !id.isKnown && !readOnly {
		// Such a user can write only to these. As mounts of their own, they stay writable when the root becomes read-only.
		for _, dir := range []string{"/tmp", "/var/tmp"} {
			if err := os.MkdirAll(filepath.Join(root, dir), 0o755); err != nil {
				return nil, err
			}
			options = append(options, "--bind", filepath.Join(root, dir), dir)
		}
	}
	targets := slices.Collect(maps.Keys(c.environment.Mounts))
	for _, mount := range c.spec.VolumeMounts {
		targets = append(targets, path.Join("/", mount.MountPath))
	}
	for _, name := range machinePaths {
		shown, err := showAround(root, name, targets)
		if err != nil {
			return nil, err
		}
		options = append(options, shown...)
	}
	for _, name := range []string{"/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/etc/nsswitch.conf"} {
		options = append(options, "--ro-bind", filepath.Join(c.dir, name), name)
	}
	// In the order of their paths, a mount comes before those that lie in it.
	for _, inside := range slices.Sorted(maps.Keys(c.environment.Mounts)) {
		options = append(options, "--ro-bind", c.environment.Mounts[inside], inside)
	}
	for _, mount := range slices.SortedFunc(slices.Values(c.spec.VolumeMounts), func(a, b corev1.VolumeMount) int { return cmp.Compare(a.MountPath, b.MountPath) }) {
		source := filepath.Join(c.volumeDir(mount.Name), path.Clean("/"+cmp.Or(mount.SubPath, expand(mount.SubPathExpr, env))))
		if _, err := os.Stat(source); err != nil {
			if err := os.MkdirAll(source, 0o755); err != nil {
				return nil, err
			}
		}
		option := "--ro-bind"
		if c.volume(mount.Name).EmptyDir != nil && !mount.ReadOnly {
			option = "--bind"
		}
		options = append(options, option, source, mount.MountPath)
	}
	if readOnly || !id.isKnown {
		options = append(options, "--remount-ro", "/")
	}
	return options, nil
}

// showAround returns the options that show one of the machine's paths in a root. A read-only folder takes no new mount point,
// so one that has a mount's target below it is shown entry by entry.
func showAround(root, name string, targets []string) (options []string, _ error) {
	if slices.Contains(targets, name) {
		return nil, nil
	}
	if !slices.ContainsFunc(targets, func(target string) bool { return strings.HasPrefix(target, name+"/") }) {
		return []string{"--ro-bind-try", name, name}, nil
	}
	if err := os.MkdirAll(filepath.Join(root, name), 0o755); err != nil {
		return nil, err
	}
	// A folder that the machine lacks, or hides, stays empty.
	entries, _ := os.ReadDir(name)
	for _, entry := range entries {
		inside := path.Join(name, entry.Name())
		isOnTheWay := slices.ContainsFunc(targets, func(target string) bool { return strings.HasPrefix(target+"/", inside+"/") })
		if link, err := os.Readlink(inside); err == nil && !isOnTheWay {
			if err := os.Symlink(link, filepath.Join(root, inside)); err != nil {
				return nil, err
			}
			continue
		}
		shown, err := showAround(root, inside, targets)
		if err != nil {
			return nil, err
		}
		options = append(options, shown...)
	}
	return options, nil
}

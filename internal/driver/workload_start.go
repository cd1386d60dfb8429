package driver

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// machinePaths are the only paths of this machine that a container sees, apart from its environment and devices. They are mounted read-only.
var machinePaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib64", "/sys",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/os-release", "/etc/protocols", "/etc/services", "/etc/ssl",
	// Mount these read-only, because if root starts the run, a container could otherwise change kernel settings through its own /proc.
	"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus",
}

// deviceLinks are the links that a container runtime puts into /dev.
var deviceLinks = map[string]string{
	"fd": "/proc/self/fd", "stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2", "ptmx": "pts/ptmx",
}

// start runs the container's command in a fresh root.
func (c *workloadContainer) start(id identity, env map[string]string, restarts int32) (*workloadProcess, error) {
	root := filepath.Join(c.dir, fmt.Sprintf("%s-%d", c.spec.Name, restarts))
	spec := isolate.Spec{Root: root, Env: c.environ(id, env), Dir: cmp.Or(c.spec.WorkingDir, id.home()), User: int(id.user), Group: int(id.group)}
	words := c.spec.Command
	if len(words) == 0 {
		words = c.environment.Command
	}
	spec.Args = expandAll(slices.Concat(words, c.spec.Args), env)
	if err := c.fillRoot(&spec, id, env); err != nil {
		return nil, err
	}
	command, err := isolate.Command(spec)
	if err != nil {
		return nil, err
	}
	p := &workloadProcess{container: c, isolation: spec, log: root + ".log"}
	err = c.network.Do(func() (err error) {
		p.process, err = c.nodes.Workspace.Start(command, p.log, (*exec.Cmd).Start)
		return err
	})
	if err == nil {
		c.follow(p)
	}
	return p, err
}

// environ returns the container's variables. It gets none from the user's environment.
func (c *workloadContainer) environ(id identity, own map[string]string) map[string]string {
	host, port, _ := net.SplitHostPort(podAPIAddress)
	env := map[string]string{
		"HOME": id.home(), "HOSTNAME": install.HostnameOf(c.pod), "KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": port,
		"KUBERNETES_SERVICE_PORT_HTTPS": port, "KUBERNETES_PORT": "tcp://" + podAPIAddress,
	}
	maps.Copy(env, c.environment.Variables())
	maps.Copy(env, own)
	return env
}

// fillRoot writes the files of the container's root, and sets its mounts.
func (c *workloadContainer) fillRoot(spec *isolate.Spec, id identity, env map[string]string) error {
	own, err := c.ownMounts(env)
	if err != nil {
		return err
	}
	targets := lists.Map(own, func(mount isolate.Mount) string { return mount.Target })
	files := podFiles{root: spec.Root}
	err = files.writeFile("etc/passwd", id.passwd())
	for _, dir := range []string{"/dev", "/tmp", "/var/tmp", id.home(), spec.Dir} {
		err = errors.Join(err, os.MkdirAll(files.path(dir), 0o755))
	}
	for name, destination := range deviceLinks {
		err = errors.Join(err, os.Symlink(destination, files.path("/dev/"+name)))
	}
	if err != nil {
		return err
	}
	machine, err := isolate.Mirror(spec.Root, machinePaths, targets, true)
	// Container runtimes give /dev/shm this size.
	system := []isolate.Mount{
		{Target: "/proc", Type: "proc"}, {Target: "/dev/shm", Type: "tmpfs", Options: "size=64m"},
		{Target: "/dev/pts", Type: "devpts", Options: "newinstance,ptmxmode=0666"},
	}
	for _, device := range []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"} {
		system = append(system, isolate.Mount{Source: device, Target: device, Optional: true})
	}
	spec.ReadOnlyRoot = c.spec.SecurityContext != nil && ptr.Deref(c.spec.SecurityContext.ReadOnlyRootFilesystem, false)
	if !id.isKnown && !spec.ReadOnlyRoot {
		// An unknown user can write only to /tmp and /var/tmp. Mount them separately, so that they stay writable in a read-only root.
		spec.ReadOnlyRoot = true
		system = append(system, isolate.Mount{Source: files.path("/tmp"), Target: "/tmp"}, isolate.Mount{Source: files.path("/var/tmp"), Target: "/var/tmp"})
	}
	spec.Mounts = slices.Concat(system, machine, own)
	return err
}

// ownMounts returns the mounts of the pod's files in /etc, of the environment and of the volumes.
func (c *workloadContainer) ownMounts(env map[string]string) (mounts []isolate.Mount, _ error) {
	for _, name := range []string{"/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/etc/nsswitch.conf"} {
		mounts = append(mounts, isolate.Mount{Source: filepath.Join(c.dir, name), Target: name, ReadOnly: true})
	}
	// Sort by path, so that a folder is mounted before the mounts below it.
	for _, target := range slices.Sorted(maps.Keys(c.environment.Mounts)) {
		mounts = append(mounts, isolate.Mount{Source: c.environment.Mounts[target], Target: path.Join("/", target), ReadOnly: true})
	}
	for _, mount := range slices.SortedFunc(slices.Values(c.spec.VolumeMounts), func(a, b corev1.VolumeMount) int { return cmp.Compare(a.MountPath, b.MountPath) }) {
		source := filepath.Join(c.volumeDir(mount.Name), path.Clean("/"+cmp.Or(mount.SubPath, expand(mount.SubPathExpr, env))))
		if _, err := os.Stat(source); err != nil {
			if err := os.MkdirAll(source, 0o755); err != nil {
				return nil, err
			}
		}
		readOnly := mount.ReadOnly || c.volume(mount.Name).EmptyDir == nil
		mounts = append(mounts, isolate.Mount{Source: source, Target: path.Join("/", mount.MountPath), ReadOnly: readOnly})
	}
	return mounts, nil
}

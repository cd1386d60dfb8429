package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/driver/build"
	"github.com/seatrial-k8s/seatrial/internal/driver/environment"
	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// container is one execution of a controller's program.
type container struct {
	podFiles
	prober
	server apiServer
	args   []string
	env    map[string]string
	// mounts has the files and folders of its environment, by their paths in the container. It is nil without an environment.
	mounts  map[string]string
	process *process.Process
}

var errPortNotMoved = errors.New("the port is not in the controller's local.ports")

// startContainer runs the program with the pod's arguments, variables and files. Its watches and relays end with the context.
func (r *podRunner) startContainer(ctx context.Context) (*container, error) {
	var controller component.Controller
	if !r.isJob() {
		controller = r.component.Controllers[r.index]
	}
	mode := r.host.modeOf(r.component)
	mode.Release = cmp.Or(r.pod.Annotations[install.ReleaseAnnotation], mode.Release, profile.CurrentRelease)
	program, err := r.program(ctx, mode.Release)
	if err != nil {
		return nil, err
	}
	c := &container{
		podFiles: podFiles{client: r.host.Client, pod: r.pod, configFile: controller.ConfigFile},
		prober:   prober{spec: install.MainContainer(install.TemplateOf(r.pod))}, server: r.host.serverOf(r),
	}
	if c.root, err = os.MkdirTemp(r.host.Workspace.Dir, "pod-"); err != nil {
		return nil, err
	}
	if c.env, err = readEnv(ctx, c.client, c.pod, c.spec); err != nil {
		return nil, err
	}
	c.args = readArgs(c.spec, c.env)
	if err := r.useEnvironment(ctx, c); err != nil {
		return nil, err
	}
	for _, variable := range r.host.Env {
		name, value, _ := strings.Cut(variable, "=")
		c.env[name] = value
	}
	var spec isolate.Spec
	if local := controller.LocalUnless(mode.Unchanged); local != nil {
		spec, err = c.plainSpec(local, r.component.Vars(r.host.Profile))
	} else {
		spec, err = c.isolatedSpec(ctx, r.host.Hooks.Named(r.component.Hooks))
	}
	if err != nil {
		return nil, err
	}
	if err := c.writeCredentials(ctx); err != nil {
		return nil, err
	}
	if err := c.mountVolumes(ctx); err != nil {
		return nil, err
	}
	if err := r.runLaunchHooks(ctx, c.env); err != nil {
		return nil, err
	}
	if build.MeasuresCoverage(program) {
		if err := r.collectCoverage(c, spec.Root != "", mode.Release == profile.CurrentRelease); err != nil {
			return nil, err
		}
	}
	role := clock.Program
	if spec.Socket != "" {
		// Leader election names a replica by its host.
		role, spec.OnClock, spec.Hostname = clock.Launcher, r.host.Clock != nil, install.HostnameOf(r.pod)
	}
	command, err := c.command(spec, program)
	if err != nil {
		return nil, err
	}
	c.process, err = r.host.Workspace.Start(command, r.log, r.host.Clock.Starter(r.name(), role))
	return c, err
}

// command returns the command for a spec. Write the pod's files first, because the machine's files are mounted only where the pod has none.
func (c *container) command(spec isolate.Spec, program string) (_ *exec.Cmd, err error) {
	// Do not pass on the user's environment variables, because they could name another kubeconfig or hold credentials.
	spec.Args, spec.Env = append([]string{program}, c.args...), c.env
	if spec.Socket == "" {
		return &exec.Cmd{Path: program, Args: spec.Args, Env: spec.Environ(), Dir: spec.Dir}, nil
	}
	if spec.Root != "" {
		hidden := append(c.mountPaths(), "/tmp")
		var own []isolate.Mount
		// Sort by path, so that a folder is mounted before the mounts below it.
		for _, target := range slices.Sorted(maps.Keys(c.mounts)) {
			if source := c.mounts[target]; source != target || isUnder(target, hidden) {
				own, hidden = append(own, isolate.Mount{Source: source, Target: target, ReadOnly: true}), append(hidden, path.Clean(target))
			}
		}
		if c.mounts != nil && c.spec.WorkingDir != "" {
			spec.Dir = c.spec.WorkingDir
		}
		if spec.Mounts, err = isolate.Mirror(spec.Root, []string{"/"}, hidden, false); err != nil {
			return nil, err
		}
		spec.Mounts = append(spec.Mounts, own...)
		if isUnder(program, hidden) {
			spec.Mounts = append(spec.Mounts, isolate.Mount{Source: program, Target: program})
		}
	}
	return isolate.Command(spec)
}

func (r *podRunner) program(ctx context.Context, releaseName string) (string, error) {
	release, err := r.component.Profile.ReleaseNamed(releaseName)
	if err != nil {
		return "", err
	}
	return build.Program(ctx, r.component.Program(r.index, release))
}

// useEnvironment gives a container what its image would: variables, files and, for a job without a program, the command.
func (r *podRunner) useEnvironment(ctx context.Context, c *container) error {
	wanted := r.component.Executables()[r.index].Environment
	if wanted == nil && !r.isJob() {
		return nil
	}
	installed, err := environment.InstallOne(ctx, ptr.Deref(wanted, profile.Environment{}))
	if err != nil {
		return err
	}
	own := c.env
	c.env, c.mounts = installed.Variables(), installed.Mounts
	maps.Copy(c.env, own)
	if !r.component.RunsOwnCommand(r.index) {
		return nil
	}
	if len(c.spec.Command) > 0 {
		c.args = slices.Insert(c.args, 0, expand(c.spec.Command[0], own))
	} else if c.args = slices.Concat(installed.Command, c.args); len(installed.Command) == 0 {
		return fmt.Errorf("the Job %s has no command; give it a program, or an environment with the image's command", r.name())
	}
	return nil
}

func (r *podRunner) runLaunchHooks(ctx context.Context, env map[string]string) error {
	for _, h := range r.host.Hooks.Named(r.component.Hooks) {
		if h.Launch == nil {
			continue
		}
		more, err := h.Launch(ctx, hook.Launch{Client: r.host.Client, RunsPods: r.host.RunsPods, Refuse: r.host.OnRefusal})
		if err != nil {
			return err
		}
		maps.Copy(env, more)
	}
	return nil
}

// isolatedSpec returns the spec for a program that runs unchanged in its own namespaces, where it finds the API server as a pod would.
func (c *container) isolatedSpec(ctx context.Context, hooks []hook.Hook) (isolate.Spec, error) {
	c.env["KUBERNETES_SERVICE_HOST"], c.env["KUBERNETES_SERVICE_PORT"], _ = net.SplitHostPort(c.server.address)
	c.env["KUBECONFIG"], c.env["HOME"], c.env["HOSTNAME"] = kubeconfigFile, "/tmp", c.pod.Name
	forwards := map[string]string{c.server.address: c.server.socket}
	for i, h := range hooks {
		if h.Reaches == nil {
			continue
		}
		socket := fmt.Sprintf("%s-%d.sock", c.root, i)
		if err := process.ServeUnix(ctx, socket, process.ForwardTo("tcp", h.Reaches())); err != nil {
			return isolate.Spec{}, err
		}
		forwards[h.Reaches()] = socket
	}
	socket := c.root + ".sock"
	c.dial = func(port int32) (net.Conn, error) { return isolate.Dial(socket, port) }
	return isolate.Spec{Root: c.root, Forwards: forwards, Socket: socket}, nil
}

// plainSpec returns the spec for a program that runs as an ordinary process. It remaps the ports to free ones, and moves the paths under c.root.
func (c *container) plainSpec(local *component.Local, vars expr.Vars) (isolate.Spec, error) {
	named, moved := map[string]any{}, map[int32]int{}
	for name, port := range local.Ports {
		free, err := process.FreePort()
		if err != nil {
			return isolate.Spec{}, err
		}
		named[name], moved[port] = int64(free), free
	}
	// Use no private network under --run-pods, because the whole run already has one, and its controllers must reach the pods.
	private, socket := local.PrivateNetwork && !isolate.Enclosed() && isolate.Check() == nil, c.root+".sock"
	c.dial = func(port int32) (net.Conn, error) {
		switch {
		case moved[port] == 0:
			return nil, fmt.Errorf("port %d: %w", port, errPortNotMoved)
		case private:
			return isolate.Dial(socket, int32(moved[port]))
		}
		return net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", moved[port]))
	}
	c.args = lists.Map(c.args, c.underRoot)
	for name, value := range c.env {
		c.env[name] = c.underRoot(value)
	}
	c.env["KUBECONFIG"], c.env["HOME"], c.env["TMPDIR"] = c.path(kubeconfigFile), c.path("/tmp"), c.path("/tmp")
	vars = vars.With("local", map[string]any{"ports": named, "root": c.root, "kubeconfig": c.path(kubeconfigFile)})
	spec := isolate.Spec{Dir: c.root}
	if private {
		spec.Socket, spec.Forwards = socket, map[string]string{c.server.address: c.server.socket}
	}
	return spec, c.applyLocal(local, vars)
}

func (c *container) applyLocal(local *component.Local, vars expr.Vars) error {
	for _, template := range local.Args {
		arg, err := expr.Render(template, vars)
		if err != nil {
			return err
		}
		c.args = append(c.args, fmt.Sprint(arg))
	}
	for name, template := range local.Env {
		value, err := expr.Render(template, vars)
		if err != nil {
			return err
		}
		c.env[name] = fmt.Sprint(value)
	}
	changes, err := expr.Render(local.Config, vars)
	c.configChanges, _ = changes.(map[string]any)
	return err
}

// underRoot prefixes a path with c.root if the path is inside one of the container's mounts. text is either a path or a --flag=path argument.
func (c *container) underRoot(text string) string {
	value := text
	if strings.HasPrefix(text, "-") {
		_, value, _ = strings.Cut(text, "=")
	}
	if isUnder(value, c.mountPaths()) {
		return strings.TrimSuffix(text, value) + c.path(value)
	}
	return text
}

func isUnder(name string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(name+"/", folder+"/") })
}

func (c *container) mountPaths() []string {
	return lists.Map(c.spec.VolumeMounts, func(mount corev1.VolumeMount) string { return path.Clean(mount.MountPath) })
}

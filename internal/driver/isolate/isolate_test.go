package isolate

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const (
	// With this argument, the test binary is the isolated program.
	serveArgument = "serve-in-isolation"
	servedPort    = 8080
	apiAddress    = "127.0.0.1:6443"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == serveArgument {
		serve()
		return
	}
	m.Run()
}

// serve answers each connection with its network interfaces and the API server's greeting, until it gets SIGTERM.
func serve() {
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", servedPort))
	if err != nil {
		log.Fatal(err)
	}
	go process.Serve(listener, func(client net.Conn) {
		links, _ := net.Interfaces()
		for _, link := range links {
			if link.Flags&net.FlagUp != 0 {
				fmt.Fprintln(client, link.Name)
			}
		}
		if api, err := net.Dial("tcp", apiAddress); err == nil {
			_, _ = io.Copy(client, api)
		}
	})
	fmt.Println("listening")
	<-terminated
	fmt.Println("shut down")
}

// controllerSpec shows the machine's files beside the pod's, except for /tmp and the hidden paths.
func controllerSpec(t *testing.T, files map[string]string, hidden []string, args ...string) Spec {
	t.Helper()
	sockets, err := os.MkdirTemp("", "isolate") //nolint:usetesting // The path of a socket must be short.
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(sockets)) })
	root := testkit.WriteFiles(t, files)
	mounts, err := Mirror(root, []string{"/"}, append(hidden, "/tmp"), false)
	require.NoError(t, err)
	return Spec{
		Args: args, Root: root, Mounts: mounts,
		Forwards: map[string]string{apiAddress: filepath.Join(sockets, "api")}, Socket: filepath.Join(sockets, "pod"),
	}
}

func newCommand(t *testing.T, spec Spec) *exec.Cmd {
	t.Helper()
	if err := Check(); err != nil {
		t.Skip(err)
	}
	command, err := Command(spec)
	require.NoError(t, err)
	return command
}

// startServer returns once the isolated program listens. The reader has the rest of its output.
func startServer(t *testing.T) (Spec, *exec.Cmd, io.Reader) {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	spec := controllerSpec(t, nil, nil, "/server", serveArgument)
	spec.Mounts = append(spec.Mounts, Mount{Source: self, Target: "/server"})
	command := newCommand(t, spec)
	pipe, err := command.StdoutPipe()
	require.NoError(t, err)
	command.Stderr = command.Stdout
	require.NoError(t, command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	out := bufio.NewReader(pipe)
	line, _ := out.ReadString('\n')
	require.Equal(t, "listening\n", line)
	return spec, command, out
}

func TestTheProgramSeesItsPodsFiles(t *testing.T) {
	machine := testkit.WriteFiles(t, map[string]string{"file": "the machine's"})
	for name, tc := range map[string]struct {
		script, want string
		code         int
	}{
		"at their own paths":           {script: "cat /etc/manager/config /manager.yaml", want: "nested top"},
		"beside those of the machine":  {script: "test -s /etc/passwd && echo found", want: "found\n"},
		"and none under a hidden path": {script: "ls " + machine, want: "own\n"},
		"and its exit code comes back": {script: "exit 3", code: 3},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{"etc/manager/config": "nested ", "manager.yaml": "top", machine + "/own": ""}
			command := newCommand(t, controllerSpec(t, files, []string{machine}, "/bin/sh", "-c", tc.script))
			out, _ := command.CombinedOutput()
			assert.Equal(t, tc.want, string(out))
			assert.Equal(t, tc.code, command.ProcessState.ExitCode())
		})
	}
}

func TestAContainer(t *testing.T) {
	outside := t.TempDir()
	for name, tc := range map[string]struct {
		script, want string
		readOnlyRoot bool
		more         []Mount
	}{
		"is PID 1":                       {script: "echo $$ /proc/[0-9]*", want: "^1 /proc/1\n$"},
		"has no capabilities":            {script: "grep ^Cap[PEA] /proc/self/status", want: `^(\w+:\s0+\n){3}$`},
		"has only its own variables":     {script: `test "$BYTES" = "$(printf '\377')" && echo "[$HOME$SEATRIAL_ISOLATED]"`, want: `^\[]\n$`},
		"writes to its root and volumes": {script: "touch /new /volume/new && echo done", want: "^done\n$"},
		"has a read-only root":           {script: "touch /volume/new /new", readOnlyRoot: true, want: "^[^\n]*'/new': Read-only file system\n$"},
		"has a read-only mount":          {script: "touch /data/new", more: []Mount{{Source: outside, Target: "/data", ReadOnly: true}}, want: "Read-only file system"},
		"has read-only mounts below one": {script: "grep ' /machine/shm ' /proc/mounts | tail -n1", more: []Mount{{Source: "/dev", Target: "/machine", ReadOnly: true}}, want: " ro,"},
		"gets no mount through a link":   {more: []Mount{{Source: "/usr", Target: "/volume/link/new"}}, want: "mounting /volume/link/new: .*escapes"},
	} {
		for _, user := range []int{0, 1000} {
			t.Run(fmt.Sprint(name, " as user ", user), func(t *testing.T) {
				root, volume := t.TempDir(), t.TempDir()
				require.NoError(t, os.Symlink(outside, filepath.Join(volume, "link")))
				machine, err := Mirror(root, []string{"/usr", "/bin", "/lib", "/lib64"}, nil, true)
				require.NoError(t, err)
				out, _ := newCommand(t, Spec{
					Args: []string{"sh", "-c", fmt.Sprintf("test $(id -u) = %d && %s", user, tc.script)}, Env: map[string]string{"PATH": "/usr/bin:/bin", "BYTES": "\xff"},
					User: user, Root: root, ReadOnlyRoot: tc.readOnlyRoot,
					Mounts: slices.Concat(machine, []Mount{{Target: "/proc", Type: "proc"}, {Source: volume, Target: "/volume"}}, tc.more),
				}).CombinedOutput()
				assert.Regexp(t, tc.want, string(out))
				assert.NoDirExists(t, filepath.Join(outside, "new"))
			})
		}
	}
}

func TestTheProgramHasOnlyLoopbackAndTheAPIServer(t *testing.T) {
	spec, _, _ := startServer(t)
	api, err := net.Listen("unix", spec.Forwards[apiAddress])
	require.NoError(t, err)
	defer api.Close()
	go process.Serve(api, func(client net.Conn) { fmt.Fprint(client, "the API server") })

	connection, err := Dial(spec.Socket, servedPort)
	require.NoError(t, err)
	defer connection.Close()
	answer, err := io.ReadAll(connection)
	require.NoError(t, err)
	assert.Equal(t, "lo\nthe API server", string(answer))

	_, err = Dial(spec.Socket, servedPort+1)
	assert.EqualError(t, err, "nothing listens on port 8081")
}

func TestSignalsReachTheProgram(t *testing.T) {
	for sent, want := range map[syscall.Signal]string{syscall.SIGTERM: "shut down\n", syscall.SIGKILL: ""} {
		t.Run(sent.String(), func(t *testing.T) {
			_, command, out := startServer(t)
			require.NoError(t, command.Process.Signal(sent))
			// The program holds the pipe open, so the output ends only when it has.
			rest, err := io.ReadAll(out)
			require.NoError(t, err)
			assert.Equal(t, want, string(rest))
		})
	}
}

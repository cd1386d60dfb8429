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

func newSpec(t *testing.T, files map[string]string, program string, args ...string) Spec {
	t.Helper()
	if err := Check(); err != nil {
		t.Skip(err)
	}
	sockets, err := os.MkdirTemp("", "isolate") //nolint:usetesting // The path of a socket must be short.
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(sockets)) })
	root := testkit.WriteFiles(t, files)
	require.NoError(t, os.MkdirAll(filepath.Join(root, "tmp"), 0o755))
	return Spec{
		Program: program, Args: args, Root: root, Private: []string{"/tmp"},
		Forwards: map[string]string{apiAddress: filepath.Join(sockets, "api")}, Socket: filepath.Join(sockets, "pod"),
	}
}

// startServer returns once the isolated program listens. The reader has the rest of its output.
func startServer(t *testing.T) (Spec, *exec.Cmd, io.Reader) {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	spec := newSpec(t, nil, self, serveArgument)
	command, err := Command(spec)
	require.NoError(t, err)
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
		"at their own paths":             {script: "cat /etc/manager/config /manager.yaml", want: "nested top"},
		"beside those of the machine":    {script: "test -s /etc/passwd && echo found", want: "found\n"},
		"and none under a private mount": {script: "ls " + machine, want: "own\n"},
		"and its exit code comes back":   {script: "exit 3", code: 3},
	} {
		t.Run(name, func(t *testing.T) {
			spec := newSpec(t, map[string]string{"etc/manager/config": "nested ", "manager.yaml": "top", machine + "/own": ""}, "/bin/sh", "-c", tc.script)
			spec.Private = append(spec.Private, machine)
			command, err := Command(spec)
			require.NoError(t, err)
			out, _ := command.CombinedOutput()
			assert.Equal(t, tc.want, string(out))
			assert.Equal(t, tc.code, command.ProcessState.ExitCode())
		})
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

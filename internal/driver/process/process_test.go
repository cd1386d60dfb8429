//go:build unix

package process

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const roleVariable = "SEATRIAL_TEST_ROLE"

// slowBuild makes temporary files as go does, and leaves the work to a child. It says so once the reaper knows its group.
const slowBuild = `mkdir "$GOTMPDIR/go-build1" "$TMPDIR/pip-1"; sleep 600 &
until [ -s "$TMPDIR/../$$.pid" ]; do sleep 0.01; done; echo started; wait`

// TestRunAsChild is the run that TestRunLeavesNothing ends.
func TestRunAsChild(t *testing.T) {
	ctx := t.Context()
	switch os.Getenv(roleVariable) {
	case "":
		t.Skip("only TestRunLeavesNothing runs this")
	case "handles signals":
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
		defer stop()
	}
	command := exec.CommandContext(ctx, "sh", "-c", slowBuild)
	command.Stdout = os.Stdout
	require.Error(t, Run(command))
}

func TestRunLeavesNothing(t *testing.T) {
	for name, tc := range map[string]struct {
		role   string
		signal syscall.Signal
	}{
		"SIGKILL":                  {"handles signals", syscall.SIGKILL},
		"SIGTERM":                  {"handles signals", syscall.SIGTERM},
		"Ctrl-C":                   {"handles signals", syscall.SIGINT},
		"Ctrl-C without a handler": {"dies at once", syscall.SIGINT},
	} {
		t.Run(name, func(t *testing.T) {
			tmp := t.TempDir()
			child := exec.Command(os.Args[0], "-test.run=^TestRunAsChild$")
			child.Env = append(os.Environ(), roleVariable+"="+tc.role, "TMPDIR="+tmp, "GOTMPDIR="+tmp)
			Detach(child)
			pipe, err := child.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, child.Start())
			out := bufio.NewReader(pipe)
			line, err := out.ReadString('\n')
			require.NoError(t, err)
			require.Equal(t, "started\n", line)

			require.NoError(t, syscall.Kill(-child.Process.Pid, tc.signal))
			requireEnd(t, pipe.(*os.File))
			_ = child.Wait()
			assert.EventuallyWithT(t, func(t *assert.CollectT) {
				left, _ := filepath.Glob(filepath.Join(tmp, "*"))
				assert.Empty(t, left)
			}, time.Minute, 20*time.Millisecond)
		})
	}
}

// requireEnd returns once every process that holds the other end of a pipe has ended.
func requireEnd(t *testing.T, pipe *os.File) {
	t.Helper()
	require.NoError(t, pipe.SetReadDeadline(time.Now().Add(time.Minute)))
	_, err := io.Copy(io.Discard, pipe)
	require.NoError(t, err, "a process is still running")
}

func TestStopEndsWhatAProcessHasStarted(t *testing.T) {
	w, err := NewWorkspace()
	require.NoError(t, err)
	defer func() { assert.NoError(t, w.Close()) }()
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	command := exec.Command("sh", "-c", "sleep 600 & echo >&3; wait")
	command.ExtraFiles = []*os.File{writer}
	running, err := w.Start(command, filepath.Join(w.Dir, "log"), (*exec.Cmd).Start)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	_, err = reader.Read(make([]byte, 1))
	require.NoError(t, err)

	running.Terminate()
	<-running.Done
	requireEnd(t, reader)
}

package clock

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// scriptVariable makes the test binary a program that follows a script, and prints the time before and after each word.
const scriptVariable = "CLOCK_TEST_SCRIPT"

func TestMain(m *testing.M) {
	script, isProgram := os.LookupEnv(scriptVariable)
	if !isProgram {
		os.Exit(m.Run())
	}
	fmt.Println(time.Now().UnixNano())
	for word := range strings.FieldsSeq(script) {
		if err := follow(word); err != nil {
			panic(err)
		}
		fmt.Println(time.Now().UnixNano())
	}
	time.Sleep(100000 * time.Hour)
}

func follow(word string) error {
	switch word {
	case "spin":
		for {
			_ = os.Getpid()
		}
	case "child":
		return exec.Command("sleep", "0.5").Run()
	case "ask":
		server, err := net.Dial("tcp", os.Getenv("SERVER"))
		if err == nil {
			_, err = server.Read(make([]byte, 1))
			_ = server.Close()
		}
		return err
	case "serve":
		// The test passes the listener as the first extra file.
		listener, err := net.FileListener(os.NewFile(3, "listener"))
		if err == nil {
			err = answerAfter(listener, 500*time.Millisecond)
		}
		return err
	case "exec":
		return syscall.Exec("/bin/sleep", []string{"sleep", "60"}, nil)
	case "launch":
		command := exec.Command("/proc/self/exe")
		command.Env, command.Stdout = []string{scriptVariable + "=1h"}, os.Stdout
		return Launch(command)
	}
	length, err := time.ParseDuration(word)
	time.Sleep(length)
	return err
}

func answerAfter(listener net.Listener, delay time.Duration) error {
	client, err := listener.Accept()
	if err != nil {
		return err
	}
	defer client.Close()
	time.Sleep(delay)
	_, err = client.Write([]byte{0})
	return err
}

type rig struct {
	*Virtual
	t   *testing.T
	ctx context.Context
}

func newRig(t *testing.T, busyTimeout time.Duration) rig {
	if err := Check(); err != nil {
		t.Skip(err)
	}
	v, err := New(busyTimeout)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, v.Close()) })
	return rig{Virtual: v, t: t, ctx: v.Attach(t.Context())}
}

type program struct {
	*os.Process
	times chan time.Time
}

func (r rig) start(role Role, script string) program {
	command := exec.Command("/proc/self/exe")
	command.Env, command.Stderr = append(os.Environ(), scriptVariable+"="+script), os.Stderr
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := command.StdoutPipe()
	require.NoError(r.t, err)
	require.NoError(r.t, r.Starter("the program", role)(command))
	r.t.Cleanup(func() {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		_ = command.Wait()
	})
	p := program{Process: command.Process, times: make(chan time.Time, 100)}
	go func() {
		for lines := bufio.NewScanner(out); lines.Scan(); {
			nanoseconds, _ := strconv.ParseInt(lines.Text(), 10, 64)
			r.NoteEvent()
			p.times <- time.Unix(0, nanoseconds)
		}
	}()
	return p
}

// wait lets time pass, and returns the clock's failure.
func (r rig) wait(ctx context.Context, length time.Duration) error {
	over := make(chan error, 1)
	defer AfterFunc(ctx, length, func(failure error) { over <- failure })()
	return <-over
}

// slack allows for the time that passes between jumps, which is a 256th of the real time.
const slack = 100 * time.Millisecond

func TestTimersFireInTime(t *testing.T) {
	const day = 24 * time.Hour
	for name, tc := range map[string]struct {
		script string
		// lengths has the shortest time for each word of the script, and late has how much longer it may take.
		lengths, late []time.Duration
	}{
		"a short timer": {"30ms", []time.Duration{30 * time.Millisecond}, []time.Duration{30 * time.Millisecond}},
		"ten seconds":   {"10s", []time.Duration{10 * time.Second}, []time.Duration{time.Second}},
		"an hour":       {"1h", []time.Duration{time.Hour}, []time.Duration{3 * time.Minute}},
		"400 days":      {"9600h", []time.Duration{400 * day}, []time.Duration{20 * day}},
		"a back-off keeps its steps after a long rest": {
			"1h 1s 2s 4s",
			[]time.Duration{time.Hour, time.Second, 2 * time.Second, 4 * time.Second},
			[]time.Duration{3 * time.Minute, time.Second, time.Second, time.Second},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, time.Minute)
			p := r.start(Program, tc.script)
			ctx, cancel := WithTimeout(r.ctx, 1000*day)
			defer cancel()
			last := <-p.times
			for i, length := range tc.lengths {
				select {
				case now := <-p.times:
					assert.WithinRange(t, now, last.Add(length), last.Add(length+tc.late[i]+slack))
					last = now
				case <-ctx.Done():
					require.Fail(t, "the timer did not fire")
				}
			}
		})
	}
}

func TestNoJumpPassesATimeoutOrAKnownMoment(t *testing.T) {
	r := newRig(t, time.Minute)
	member := r.Join()
	ctx, began := member.Attach(t.Context()), r.Now()
	moment := began.Add(47 * time.Hour)
	reached, stop := At(ctx, moment)
	defer stop()
	seen := make(chan time.Time, 1)
	go func() {
		<-reached
		seen <- r.Now()
	}()
	require.NoError(t, r.wait(ctx, 50*time.Hour))
	assert.WithinRange(t, r.Now(), began.Add(50*time.Hour), began.Add(50*time.Hour+slack))
	assert.WithinRange(t, <-seen, moment, moment.Add(slack))
}

func TestAWaitSeesATimerThatIsDueJustBeforeItsEnd(t *testing.T) {
	r := newRig(t, time.Minute)
	p := r.start(Program, "1h")
	ctx := r.Join().Attach(t.Context())
	<-p.times
	require.NoError(t, r.wait(ctx, time.Hour-time.Second))
	assert.Empty(t, p.times)
	require.NoError(t, r.wait(ctx, time.Second+slack))
	assert.Len(t, p.times, 1)
}

func TestALateProgramJoinsBeforeItReadsTheTime(t *testing.T) {
	for name, role := range map[string]Role{"a program": Program, "a server": Server} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, time.Minute)
			require.NoError(t, r.wait(r.ctx, 1000*time.Hour))
			before := r.Now()
			first := <-r.start(role, "").times
			assert.WithinRange(t, first, before, r.Now())
			assert.Greater(t, time.Until(first), 999*time.Hour)
		})
	}
}

func TestALauncherPutsItsProgramOnTheClock(t *testing.T) {
	r := newRig(t, time.Minute)
	p := r.start(Launcher, "launch")
	require.NoError(t, r.wait(r.ctx, 2*time.Hour))
	// The launcher prints twice on the wall clock, and its program twice on the virtual one.
	require.Len(t, p.times, 4)
	<-p.times
	<-p.times
	<-p.times
	assert.Greater(t, time.Until(<-p.times), 50*time.Minute)
}

func TestTheClockFollowsTheWall(t *testing.T) {
	t.Run("while a member does not wait", func(t *testing.T) {
		r := newRig(t, time.Minute)
		r.Join()
		began := time.Now()
		require.NoError(t, r.wait(r.Join().Attach(t.Context()), 500*time.Millisecond))
		assert.Greater(t, time.Since(began), 490*time.Millisecond)
	})
	t.Run("while a program's child runs", func(t *testing.T) {
		r := newRig(t, time.Minute)
		began := time.Now()
		p := r.start(Program, "child")
		_, cancel := WithTimeout(r.ctx, time.Hour)
		defer cancel()
		before, after := <-p.times, <-p.times
		assert.Less(t, after.Sub(before), time.Since(began)+slack)
	})
}

func TestTheClockWaitsOnlyForAServerOutsideTheCluster(t *testing.T) {
	for name, isOutside := range map[string]bool{"another process": true, "this process": false} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, time.Minute)
			listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
			require.NoError(t, err)
			defer listener.Close()
			t.Setenv("SERVER", listener.Addr().String())
			if isOutside {
				file, err := listener.File()
				require.NoError(t, err)
				defer file.Close()
				server := exec.CommandContext(t.Context(), "/proc/self/exe")
				server.Env, server.ExtraFiles = []string{scriptVariable + "=serve"}, []*os.File{file}
				require.NoError(t, server.Start())
				t.Cleanup(func() { _ = server.Wait() })
			} else {
				go func() { _ = answerAfter(listener, 500*time.Millisecond) }()
			}
			began := time.Now()
			p := r.start(Program, "ask")
			_, cancel := WithTimeout(r.ctx, time.Hour)
			defer cancel()
			before, after := <-p.times, <-p.times
			assert.Equal(t, isOutside, after.Sub(before) < time.Since(began)+slack, "%s passed on the clock", after.Sub(before))
		})
	}
}

func TestTheClockFailsAndNamesTheProcess(t *testing.T) {
	for name, tc := range map[string]struct {
		script, want string
		stopped      bool
	}{
		"that never rests":      {script: "spin", want: `has not come to rest for 2s of wall time, because the program \(process %d\) is always busy`},
		"that has been stopped": {stopped: true, want: `because the program \(process %d\) is always busy`},
		"that leaves the clock": {script: "exec", want: `the program \(process %d\) has replaced itself`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 2*time.Second)
			p := r.start(Program, tc.script)
			if tc.stopped {
				require.NoError(t, p.Signal(syscall.SIGSTOP))
			}
			began := r.Now()
			assert.Regexp(t, fmt.Sprintf(tc.want, p.Pid), r.wait(r.ctx, time.Second))
			assert.Less(t, r.Now().Sub(began), time.Second)
			assert.Equal(t, r.Err(), Rest(r.ctx))
		})
	}
}

func TestOnlyGoProgramsCanJoin(t *testing.T) {
	newRig(t, time.Minute)
	script := filepath.Join(t.TempDir(), "script")
	require.NoError(t, os.WriteFile(script, []byte("#!/bin/sh\n"), 0o700))
	require.NoError(t, CheckProgram("/proc/self/exe"))
	require.EqualError(t, CheckProgram("/bin/sh"), "/bin/sh is not a Go program for amd64")
	require.EqualError(t, CheckProgram(script), script+" is not a Go program for amd64")
}

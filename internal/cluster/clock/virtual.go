package clock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/progress"
)

// Virtual is a clock that nearly stands still while its programs work, and jumps while they are at rest. A nil *Virtual is the wall clock.
type Virtual struct {
	busyTimeout time.Duration
	// programs and servers hold the time for the two roles that read it.
	programs, servers *page
	watcher           *watcher
	// wake is notified of each change to the schedule.
	wake        chan struct{}
	stopped     chan struct{}
	explainWall sync.Once

	mu       sync.Mutex
	schedule schedule
	// names has the name of each process that Start has started, and added has those that the watcher does not know yet.
	names map[int]string
	added map[int]Role
	// changed is when the schedule or the processes last changed, in real time. A rest before that moment no longer counts.
	changed time.Duration
	failure error
}

var errStopped = errors.New("the cluster has stopped")

// New starts a clock at the wall's time. Check says whether this machine can have one.
// The clock fails if the cluster stays busy for busyTimeout of wall time while everyone waits for it.
func New(busyTimeout time.Duration) (_ *Virtual, err error) {
	v := &Virtual{
		busyTimeout: busyTimeout, wake: make(chan struct{}, 1), stopped: make(chan struct{}),
		names: map[int]string{os.Getpid(): "Seatrial's own process"}, added: map[int]Role{},
	}
	now := time.Now()
	if v.programs, err = newPage(now); err != nil {
		return nil, err
	}
	if v.servers, err = v.programs.clone(); err != nil {
		return nil, errors.Join(err, v.programs.close())
	}
	if v.watcher, err = startWatcher(); err != nil {
		return nil, errors.Join(err, v.programs.close(), v.servers.close())
	}
	v.schedule = newSchedule(v.Now())
	go v.run()
	return v, nil
}

// Close stops the clock, and fails all that still waits on it.
func (v *Virtual) Close() error {
	if v == nil {
		return nil
	}
	v.Fail(errStopped)
	v.watcher.stop()
	<-v.stopped
	return errors.Join(v.programs.close(), v.servers.close())
}

// Now returns the time that the programs see.
func (v *Virtual) Now() time.Time {
	if v == nil {
		return time.Now()
	}
	return v.programs.now()
}

// Err returns why the clock has failed, or nil while it runs.
func (v *Virtual) Err() error {
	if v == nil {
		return nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.failure
}

// NoteEvent tells the clock that something has happened in the cluster. The next jumps are short, and then grow again.
func (v *Virtual) NoteEvent() { v.change(func() { v.schedule.lastEvent = v.Now() }) }

// Attach puts a context on this clock.
func (v *Virtual) Attach(ctx context.Context) context.Context {
	if v == nil {
		return ctx
	}
	return context.WithValue(ctx, clockKey{}, v)
}

// Member is one user of the cluster, such as a scenario. While a member does not wait, the clock runs no faster than the wall.
type Member struct{ clock *Virtual }

// Join adds a member, until it leaves.
func (v *Virtual) Join() *Member {
	m := &Member{clock: v}
	v.change(func() { v.schedule.members[m] = true })
	return m
}

// Attach puts a context on the member's clock. A timeout in that context then counts as a wait of the member.
func (m *Member) Attach(ctx context.Context) context.Context {
	return context.WithValue(m.clock.Attach(ctx), memberKey{}, m)
}

// Leave removes the member.
func (m *Member) Leave() { m.clock.change(func() { delete(m.clock.schedule.members, m) }) }

// Role says how a program uses the clock.
type Role int

const (
	// Program is the role of controllers.
	Program Role = iota
	// Server is the role of etcd and the API server. They tell the same time, but their timers skip at most a second of each jump.
	// Their long timers only do housekeeping, such as ending watches, which would be most of a long jump's cost.
	Server
	// Launcher is the role of a process that stays on the wall clock, and starts its program with Launch.
	Launcher
)

// Starter returns the function that starts a command on this clock. The name is for messages.
func (v *Virtual) Starter(name string, role Role) func(*exec.Cmd) error {
	if v == nil {
		return (*exec.Cmd).Start
	}
	return func(command *exec.Cmd) (err error) {
		// The lock keeps the clock from jumping while the watcher does not know the new process.
		v.change(func() {
			switch role {
			case Program:
				err = startWithPage(command, v.programs.file)
			case Server:
				err = startWithPage(command, v.servers.file)
			case Launcher:
				command.ExtraFiles = []*os.File{v.programs.file}
				err = command.Start()
			}
			if err == nil {
				v.names[command.Process.Pid], v.added[command.Process.Pid] = name, role
				v.schedule.lastEvent = v.Now()
			}
		})
		return err
	}
}

// Launch starts a command on the clock from which this process has the role Launcher.
func Launch(command *exec.Cmd) error {
	const firstExtraFile = 3
	file := os.NewFile(firstExtraFile, pageName)
	defer file.Close()
	return startWithPage(command, file)
}

// change calls edit with the lock held, and has the clock look at the cluster again.
func (v *Virtual) change(edit func()) {
	if v == nil {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	edit()
	v.changed = realTime()
	select {
	case v.wake <- struct{}{}:
	default:
	}
}

func (v *Virtual) add(ctx context.Context, kind timerKind, at time.Time, fire func(error)) (stop func()) {
	member, _ := ctx.Value(memberKey{}).(*Member)
	t := &timer{kind: kind, at: at, member: member, fire: fire}
	var failure error
	v.change(func() {
		if failure = v.failure; failure == nil {
			v.schedule.timers[t] = true
		}
	})
	if failure != nil {
		fire(failure)
	}
	return func() { v.change(func() { delete(v.schedule.timers, t) }) }
}

// Fail ends all waits, now and later. Only the first reason counts.
func (v *Virtual) Fail(reason error) {
	var pending map[*timer]bool
	v.change(func() {
		if v.failure == nil {
			v.failure, pending, v.schedule.timers = reason, v.schedule.timers, nil
		}
	})
	for t := range pending {
		t.fire(reason)
	}
}

// run moves the clock at each rest, until the clock fails.
func (v *Virtual) run() {
	defer close(v.stopped)
	var busyFor time.Duration
	for jumped := false; v.Err() == nil; {
		v.mu.Lock()
		ask := question{Add: v.added, Jumped: jumped}
		v.added = map[int]Role{}
		v.mu.Unlock()
		seen, err := v.watcher.ask(ask)
		jumped = false
		switch {
		case err != nil:
			v.Fail(fmt.Errorf("the virtual clock has lost the process that watches the cluster: %w", err))
		case seen.Lost != 0:
			v.Fail(fmt.Errorf("%s has replaced itself with another program, which is not on the virtual clock; use --clock=wall", v.nameOf(seen.Lost)))
		case seen.Busy == 0:
			busyFor, jumped = 0, v.useRest(seen)
		case v.everyoneWaits():
			// Count rounds and not time, so that a suspended run does not fail when it resumes.
			if busyFor += watchRound; busyFor >= v.busyTimeout {
				v.Fail(fmt.Errorf("the cluster has not come to rest for %s of wall time, because %s is always busy; "+
					"see the profile's timeouts.busy, or use --clock=wall", busyFor, v.nameOf(seen.Busy)))
			}
		}
	}
}

func (v *Virtual) nameOf(pid int) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return fmt.Sprintf("%s (process %d)", v.names[pid], pid)
}

func (v *Virtual) everyoneWaits() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.schedule.everyoneWaits()
}

// useRest does the next thing that needs the cluster to be at rest: it fires timers, jumps, or lets the wall catch up.
func (v *Virtual) useRest(seen answer) (jumped bool) {
	if seen.NeedsWall != 0 {
		v.explainWall.Do(func() {
			progress.Say("the virtual clock follows the wall while %s has a child process, or a connection to something outside the cluster", v.nameOf(seen.NeedsWall))
		})
	}
	next := v.advance(seen)
	for _, t := range next.due {
		t.fire(nil)
	}
	if next.pause > 0 {
		select {
		case <-time.After(next.pause):
		case <-v.wake:
		}
	}
	return next.jump > 0
}

func (v *Virtual) advance(seen answer) move {
	v.mu.Lock()
	defer v.mu.Unlock()
	select {
	case <-v.wake:
	default:
	}
	if v.changed >= seen.RestedAt || len(v.added) > 0 {
		return move{}
	}
	next := v.schedule.next(v.Now(), realTime(), seen.NeedsWall != 0)
	v.programs.advance(next.jump, next.jump)
	v.servers.advance(next.jump, min(next.jump, time.Second))
	return next
}

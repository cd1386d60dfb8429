package clock

import (
	"encoding/json"
	"io"
	"maps"
	"os"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// watch is the main function of the watcher. It answers questions until its parent closes the input, or exits.
func watch(questions io.Reader, answers io.Writer) {
	owner := os.Getppid()
	f := &family{owner: owner, processes: map[int]*process{}}
	f.add(owner, owner, Launcher)
	for input, output := json.NewDecoder(questions), json.NewEncoder(answers); ; {
		var q question
		if input.Decode(&q) != nil {
			return
		}
		if q.Jumped {
			f.wake()
		}
		for pid, role := range q.Add {
			f.add(pid, pid, role)
		}
		if output.Encode(f.waitForRest()) != nil {
			return
		}
	}
}

// family is the clock's owner, the processes that it has started on the clock, and their descendants.
type family struct {
	owner     int
	processes map[int]*process
}

func (f *family) add(pid, root int, role Role) {
	if f.processes[pid] == nil {
		f.processes[pid] = &process{pid: pid, root: root, role: role, threads: map[int]thread{}}
	}
}

// wake interrupts the programs' sleep. Go uses SIGURG itself, and a thread that gets it looks at the timers again.
func (f *family) wake() {
	for _, p := range f.processes {
		if p.onClock {
			for tid := range p.threads {
				_ = unix.Tgkill(p.pid, tid, unix.SIGURG)
			}
		}
	}
}

func (f *family) waitForRest() answer {
	began, busyCounts := realTime(), map[int]int{}
	for {
		// Look less often the longer the cluster is busy, so that looking costs little.
		waited := realTime() - began
		pause(min(max(waited/8, 50*time.Microsecond), 2*time.Millisecond))
		restedAt, busy := f.look()
		if len(busy) == 0 {
			return f.describeRest(restedAt)
		}
		for _, p := range busy {
			busyCounts[p.root]++
		}
		if waited >= watchRound {
			return answer{Busy: slices.MaxFunc(slices.Collect(maps.Keys(busyCounts)), func(a, b int) int { return busyCounts[a] - busyCounts[b] })}
		}
	}
}

// look returns the busy processes or, if there are none, a moment at which all threads were asleep.
//
// The threads cannot be read all at once. But a thread that could run when the look began either still can when it is read,
// or has run in the meantime, and then its process has used CPU time.
func (f *family) look() (restedAt time.Duration, busy []*process) {
	// A process that has worked since the last look is probably still working. Even an idle one wakes up briefly, to see that no timer is due.
	const work = 500 * time.Microsecond
	if busy = f.usedCPU(work); len(busy) > 0 {
		return 0, busy
	}
	restedAt = realTime()
	for _, p := range f.processes {
		asleep, children := p.read(p.pid != f.owner)
		for _, child := range children {
			if f.processes[child] == nil {
				f.add(child, p.root, p.role)
				asleep = false
			}
		}
		// A launcher without a child is about to start its program, or to exit.
		if !asleep || p.role == Launcher && p.pid == p.root && p.pid != f.owner && len(children) == 0 {
			return 0, []*process{p}
		}
	}
	return restedAt, f.usedCPU(0)
}

// usedCPU returns the processes that have run for longer than least since the last call. It also returns those that are gone, and forgets them.
func (f *family) usedCPU(least time.Duration) (used []*process) {
	for pid, p := range f.processes {
		total, exists := cpuTime(pid)
		if total-p.cpu > least || !exists {
			used = append(used, p)
		}
		p.cpu = total
		if !exists {
			p.close()
			delete(f.processes, pid)
		}
	}
	return used
}

func (f *family) describeRest(at time.Duration) answer {
	seen, hasProgram := answer{RestedAt: at}, map[int]bool{f.owner: true}
	for _, p := range f.processes {
		if p.pid != f.owner {
			p.checkClock()
			hasProgram[p.root] = hasProgram[p.root] || p.onClock || p.exited
			// A launcher's program has its own network, which has no outside.
			if !p.onClock && !p.exited && p.pid != p.root || p.onClock && p.role == Program && f.talksToOutside(p) {
				seen.NeedsWall = p.root
			}
		}
	}
	for root, has := range hasProgram {
		if !has && f.processes[root] != nil {
			seen.Lost = root
		}
	}
	return seen
}

// pause sleeps without telling Go's scheduler, which would wake two more threads each time.
func pause(length time.Duration) {
	request := unix.NsecToTimespec(int64(length))
	_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&request)), 0, 0)
}

package clock

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// process is what the watcher knows of one process, from /proc.
type process struct {
	// root is the ancestor that the clock's owner has started, which may be the process itself.
	pid, root int
	// role is that of the root.
	role    Role
	cpu     time.Duration
	threads map[int]thread
	exited  bool
	// stack is the address of the process's stack, which changes when the process executes another program.
	stack string
	// onClock says whether the process had the clock's page when its stack was checkedStack.
	onClock      bool
	checkedStack string
	// leadsOutside has an entry for each of its sockets, by inode.
	leadsOutside map[string]bool
}

// thread has the open files of a thread. Opening them again for each look would cost more than reading them.
type thread struct{ stat, children *os.File }

// These are indexes of the fields in a stat file, counted from the one after the program's name.
const (
	stateField   = 0
	threadsField = 17
	stackField   = 25
)

// cpuTime returns the CPU time that all threads of a process have used, in nanoseconds.
func cpuTime(pid int) (_ time.Duration, exists bool) {
	// This is how clock_getcpuclockid(3) makes the ID.
	const scheduledTime = 2
	var used unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|scheduledTime), &used)
	return time.Duration(used.Nano()), err == nil
}

// read reports whether all threads sleep, and returns the process's children if they are wanted.
// A thread that waits for the disk or has been stopped does not sleep, because it has work to do.
func (p *process) read(wantsChildren bool) (asleep bool, children []int) {
	if len(p.threads) == 0 {
		p.findThreads()
	}
	for tid, t := range p.threads {
		stat := readFile(t.stat)
		if len(stat) == 0 {
			t.close()
			delete(p.threads, tid)
			return false, nil
		}
		stat = stat[bytes.LastIndexByte(stat, ')')+2:]
		if state := stat[stateField]; state != 'S' && state != 'Z' {
			return false, nil
		}
		if tid == p.pid {
			fields := strings.Fields(string(stat))
			p.stack, p.exited = fields[stackField], fields[stateField] == "Z"
			if fields[threadsField] != strconv.Itoa(len(p.threads)) {
				p.findThreads()
				return false, nil
			}
		}
		if wantsChildren {
			for child := range bytes.FieldsSeq(readFile(t.children)) {
				pid, _ := strconv.Atoi(string(child))
				children = append(children, pid)
			}
		}
	}
	return true, children
}

func (p *process) findThreads() {
	dir := fmt.Sprintf("/proc/%d/task/", p.pid)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		tid, _ := strconv.Atoi(entry.Name())
		if _, known := p.threads[tid]; !known {
			// A thread may end at any moment. Its files are then nil, and read as empty.
			open := func(name string) *os.File {
				file, _ := os.Open(dir + entry.Name() + "/" + name)
				return file
			}
			p.threads[tid] = thread{stat: open("stat"), children: open("children")}
		}
	}
}

// checkClock updates onClock. It reads the process's mappings only once for each program that the process runs.
func (p *process) checkClock() {
	if p.stack != p.checkedStack {
		mappings, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", p.pid))
		p.onClock, p.checkedStack = bytes.Contains(mappings, []byte("/memfd:"+pageName)), p.stack
	}
}

func (p *process) close() {
	for _, t := range p.threads {
		t.close()
	}
}

func (t thread) close() {
	_, _ = t.stat.Close(), t.children.Close()
}

// buffer is shared by all reads, since the watcher has only one goroutine.
var buffer = make([]byte, 4096)

// readFile returns the current content of a small file in /proc, which is valid until the next call. It is empty if the thread has ended.
func readFile(file *os.File) []byte {
	n, _ := unix.Pread(int(file.Fd()), buffer, 0)
	return buffer[:max(n, 0)]
}

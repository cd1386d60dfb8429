package clock

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	pageName = "seatrial-clock"
	pageSize = 4096
	// slowdown is the power of two by which the clock is slower than the wall between jumps. It cannot stand still, because
	// Go's runtime spins until microseconds have passed, and because programs make unique names from the time.
	slowdown = 8
)

// page is the memory from which programs read the time. Their time is the machine's monotonic time, slowed down, plus an offset from this page.
// It is the second page of a file that each program maps. The first one gets the code that reads it.
type page struct {
	file   *os.File
	memory []byte
	// offsets are indexed by clock ID, so the first is for CLOCK_REALTIME and the second for CLOCK_MONOTONIC.
	offsets *[2]atomic.Int64
	// wallOffset is a copy of the first offset, which can still be read after close.
	wallOffset atomic.Int64
}

// realTime returns the machine's monotonic time, which all processes share.
func realTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return time.Duration(now.Nano())
}

func newPage(start time.Time) (*page, error) {
	real := realTime()
	return pageWith(time.Duration(start.UnixNano())-real>>slowdown, real-real>>slowdown)
}

func (p *page) clone() (*page, error) {
	return pageWith(time.Duration(p.offsets[0].Load()), time.Duration(p.offsets[1].Load()))
}

func pageWith(wall, monotonic time.Duration) (*page, error) {
	fd, err := unix.MemfdCreate(pageName, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("memfd_create: %w", err)
	}
	p := &page{file: os.NewFile(uintptr(fd), pageName)}
	if err = p.file.Truncate(2 * pageSize); err == nil {
		p.memory, err = unix.Mmap(fd, pageSize, pageSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		return nil, errors.Join(err, p.file.Close())
	}
	p.offsets = (*[2]atomic.Int64)(unsafe.Pointer(&p.memory[0]))
	p.advance(wall, monotonic)
	return p, nil
}

func (p *page) now() time.Time { return time.Unix(0, int64(realTime()>>slowdown)+p.wallOffset.Load()) }

func (p *page) advance(wall, monotonic time.Duration) {
	p.wallOffset.Store(p.offsets[0].Add(int64(wall)))
	p.offsets[1].Add(int64(monotonic))
}

func (p *page) close() error { return errors.Join(unix.Munmap(p.memory), p.file.Close()) }

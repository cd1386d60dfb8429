package clock

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"
)

// jobVariable tells a copy of this binary to do one of the jobs below, in place of its main function.
const jobVariable = "SEATRIAL_CLOCK"

const (
	watcherJob = "watch"
	trialJob   = "try"
)

func init() {
	switch os.Getenv(jobVariable) {
	case watcherJob:
		watch(os.Stdin, os.Stdout)
	case trialJob:
		fmt.Print(time.Now().UTC().Year())
	default:
		return
	}
	// Unlike os.Exit, this neither writes a coverage profile nor waits for the race detector.
	syscall.Exit(0)
}

func copyOfSelf(job string) *exec.Cmd {
	// The copy has its own process group, because the clock must still run during the teardown after Ctrl-C.
	return &exec.Cmd{Path: "/proc/self/exe", Args: []string{"seatrial-clock"}, Env: []string{jobVariable + "=" + job}, SysProcAttr: &syscall.SysProcAttr{Setpgid: true}}
}

// Check returns an error if this machine, or this user, cannot have a virtual clock. It tries one on a copy of this binary.
var Check = sync.OnceValue(func() error {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		return fmt.Errorf("the kernel does not list the children of a process: %w", err)
	}
	const year = 2100
	p, err := newPage(time.Date(year, time.June, 1, 0, 0, 0, 0, time.UTC))
	if err != nil {
		return err
	}
	defer p.close()
	var printed bytes.Buffer
	trial := copyOfSelf(trialJob)
	trial.Stdout = &printed
	if err = startWithPage(trial, p.file); err == nil {
		err = trial.Wait()
	}
	if err == nil && printed.String() != fmt.Sprint(year) {
		err = errors.New("it kept the wall's time")
	}
	if err != nil {
		return fmt.Errorf("a trial process did not take it: %w", err)
	}
	return nil
})

// CheckProgram returns an error if a program cannot run on a virtual clock.
// Only Go's runtime is known to read all time through the vDSO, and to look at its timers when it gets a signal.
func CheckProgram(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// Package debug/buildinfo cannot do this, because it refuses the section headers of programs that patchelf has edited, such as conda-forge's.
	var header elf.Header64
	if binary.Read(file, binary.LittleEndian, &header) == nil && bytes.HasPrefix(header.Ident[:], []byte(elf.ELFMAG)) && elf.Machine(header.Machine) == elf.EM_X86_64 {
		segments := make([]elf.Prog64, header.Phnum)
		_ = binary.Read(io.NewSectionReader(file, int64(header.Phoff), math.MaxInt32), binary.LittleEndian, segments)
		for _, segment := range slices.Backward(segments) {
			if elf.ProgType(segment.Type) != elf.PT_LOAD || elf.ProgFlag(segment.Flags)&elf.PF_W == 0 {
				continue
			}
			if data, _ := io.ReadAll(io.NewSectionReader(file, int64(segment.Off), int64(segment.Filesz))); bytes.Contains(data, []byte("\xff Go buildinf:")) {
				return nil
			}
		}
	}
	return fmt.Errorf("%s is not a Go program for amd64", path)
}

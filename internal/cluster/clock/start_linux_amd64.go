package clock

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// clockGettime takes the place of the kernel's clock_gettime(id, *timespec), through which Go reads all time.
// The address of the kernel's function is stored right after this code, and the offsets are one page after its start.
var clockGettime = []byte{
	0x83, 0xff, 0x01, // cmp  edi, CLOCK_MONOTONIC
	0x76, 0x06, // jbe  shifted
	0xff, 0x25, 0x41, 0x00, 0x00, 0x00, // jmp  [kernel]
	0x57, 0x56, 0x56, // shifted: push rdi, rsi, and rsi again to align the stack
	0xbf, 0x01, 0x00, 0x00, 0x00, // mov  edi, CLOCK_MONOTONIC
	0xff, 0x15, 0x33, 0x00, 0x00, 0x00, // call [kernel]
	0x5e, 0x5e, 0x5f, // pop  rsi, rsi, rdi
	0x48, 0x69, 0x06, 0x00, 0xca, 0x9a, 0x3b, // imul rax, [rsi], 1e9
	0x48, 0x03, 0x46, 0x08, // add  rax, [rsi+8]
	0x48, 0xc1, 0xe8, slowdown, // shr  rax, slowdown
	0x48, 0x8d, 0x0d, 0xce, 0x0f, 0x00, 0x00, // lea  rcx, [offsets]
	0x89, 0xff, // mov  edi, edi
	0x48, 0x03, 0x04, 0xf9, // add  rax, [rcx+rdi*8]
	0x31, 0xd2, // xor  edx, edx
	0xb9, 0x00, 0xca, 0x9a, 0x3b, // mov  ecx, 1e9
	0x48, 0xf7, 0xf1, // div  rcx
	0x48, 0x89, 0x06, // mov  [rsi], rax
	0x48, 0x89, 0x56, 0x08, // mov  [rsi+8], rdx
	0x31, 0xc0, // xor  eax, eax
	0xc3, // ret
}

// startWithPage starts a command that reads its time from the page in a file.
// The kernel stops the new process before its first instruction. It is changed there, and is not traced afterwards.
func startWithPage(command *exec.Cmd, file *os.File) error {
	// Only the thread that started the process may trace it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Ptrace = true
	command.ExtraFiles = append(command.ExtraFiles, file)
	if err := command.Start(); err != nil {
		return err
	}
	const standardFiles = 3
	if err := tracee(command.Process.Pid).join(uint64(standardFiles + len(command.ExtraFiles) - 1)); err != nil {
		_ = command.Process.Kill()
		_ = command.Wait()
		return fmt.Errorf("cannot put %s on the virtual clock: %w", command.Path, err)
	}
	return nil
}

// tracee is the ID of a stopped process that this thread traces.
type tracee int

// join maps the clock's file into the process, and points the vDSO's symbol for clock_gettime at it. Go looks that symbol up when it starts.
func (t tracee) join(fd uint64) error {
	var start unix.PtraceRegs
	if err := t.waitForTrap(&start); err != nil {
		return err
	}
	vdso, err := t.findVDSO(start.Rsp)
	if err != nil {
		return err
	}
	entry, kernel, err := t.findSymbol(vdso, "__vdso_clock_gettime")
	if err != nil {
		return err
	}
	// The mapping is private, so the first page becomes the process's own when the code is written. The second one is never written, and stays shared.
	mapped, err := t.call(start, unix.SYS_MMAP, 0, 2*pageSize, unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE, fd, 0)
	if err != nil {
		return fmt.Errorf("mmap: %w", err)
	}
	_, err = t.call(start, unix.SYS_CLOSE, fd)
	err = errors.Join(err,
		t.write(mapped, binary.LittleEndian.AppendUint64(slices.Clone(clockGettime), vdso+kernel)),
		t.write(entry, binary.LittleEndian.AppendUint64(nil, mapped-vdso)),
		unix.PtraceSetRegs(int(t), &start),
	)
	if err != nil {
		return err
	}
	return unix.PtraceDetach(int(t))
}

func (t tracee) waitForTrap(registers *unix.PtraceRegs) error {
	var status unix.WaitStatus
	if _, err := unix.Wait4(int(t), &status, unix.WALL, nil); err != nil {
		return err
	}
	if status.StopSignal() != unix.SIGTRAP {
		return fmt.Errorf("it did not stop as expected, and has the status %#x", uint32(status))
	}
	return unix.PtraceGetRegs(int(t), registers)
}

// findVDSO returns the address of the vDSO. It is in the auxiliary vector, which follows the arguments and the environment on the stack.
func (t tracee) findVDSO(stack uint64) (uint64, error) {
	const atNull, atSysinfoEhdr = 0, 33
	var err error
	next := func() uint64 {
		var word [8]byte
		if err == nil {
			_, err = unix.PtracePeekData(int(t), uintptr(stack), word[:])
		}
		stack += 8
		return binary.LittleEndian.Uint64(word[:])
	}
	// Skip the count of arguments, and the two lists that end with a null pointer.
	next()
	for lists := 2; lists > 0; {
		if next() == 0 {
			lists--
		}
	}
	for key := next(); key != atNull; key = next() {
		if value := next(); key == atSysinfoEhdr {
			return value, err
		}
	}
	return 0, errors.Join(errors.New("the kernel gives programs no vDSO"), err)
}

// findSymbol returns the address at which the vDSO stores a symbol's value, and that value.
func (t tracee) findSymbol(vdso uint64, name string) (entry, value uint64, _ error) {
	library, err := elf.NewFile(memory{t, vdso})
	if err != nil {
		return 0, 0, fmt.Errorf("the vDSO: %w", err)
	}
	symbols, err := library.DynamicSymbols()
	i := slices.IndexFunc(symbols, func(symbol elf.Symbol) bool { return symbol.Name == name })
	if i < 0 {
		return 0, 0, errors.Join(errors.New("the vDSO has no "+name), err)
	}
	// DynamicSymbols leaves out the table's first entry. The value is 8 bytes into an entry.
	return vdso + library.SectionByType(elf.SHT_DYNSYM).Offset + uint64(i+1)*elf.Sym64Size + 8, symbols[i].Value, nil
}

// call makes the process execute one system call, at the place where it has stopped.
func (t tracee) call(registers unix.PtraceRegs, number uint64, args ...uint64) (uint64, error) {
	at, original := registers.Rip, make([]byte, 2)
	if _, err := unix.PtracePeekData(int(t), uintptr(at), original); err != nil {
		return 0, err
	}
	registers.Rax = number
	for i, register := range []*uint64{&registers.Rdi, &registers.Rsi, &registers.Rdx, &registers.R10, &registers.R8, &registers.R9}[:len(args)] {
		*register = args[i]
	}
	syscallInstruction := []byte{0x0f, 0x05}
	if err := errors.Join(t.write(at, syscallInstruction), unix.PtraceSetRegs(int(t), &registers)); err != nil {
		return 0, err
	}
	if err := unix.PtraceSingleStep(int(t)); err != nil {
		return 0, err
	}
	if err := errors.Join(t.waitForTrap(&registers), t.write(at, original)); err != nil {
		return 0, err
	}
	if result := int64(registers.Rax); result < 0 {
		return 0, unix.Errno(-result)
	}
	return registers.Rax, nil
}

func (t tracee) write(address uint64, data []byte) error {
	_, err := unix.PtracePokeData(int(t), uintptr(address), data)
	return err
}

// memory reads a tracee's memory from an address on.
type memory struct {
	tracee
	base uint64
}

func (m memory) ReadAt(buffer []byte, offset int64) (int, error) {
	return unix.PtracePeekData(int(m.tracee), uintptr(m.base+uint64(offset)), buffer)
}

package pretend

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// analysis has the end of each possible path through a command. The paths on which every unknown command succeeds come first.
type analysis struct {
	ends []state
	// runsUnknown is set if the command may run a program whose duration is unknown.
	runsUnknown bool
}

// state is the state of one path through a command.
type state struct {
	// elapsed is forever on a path that never ends. An unknown program counts as taking no time.
	elapsed time.Duration
	code    int32
	// exited is set once nothing more will run on this path.
	exited bool
	// errexit is the shell's option -e.
	errexit bool
}

// analyze predicts what a command does, without running it.
func analyze(words []string) analysis {
	var a analysis
	a.ends = a.command(state{}, words)
	return a
}

// likely returns the paths that succeed, or all paths if none does. As a result, a command is predicted to fail only if it cannot succeed.
func (a analysis) likely() []state {
	if good := slices.DeleteFunc(slices.Clone(a.ends), func(s state) bool { return s.code != 0 }); len(good) > 0 {
		return good
	}
	return a.ends
}

// asTask returns the behaviour of a command that is meant to end, as in an init container, a probe or a hook.
func (a analysis) asTask() Program {
	for _, s := range a.likely() {
		if s.elapsed < forever {
			return Program{Ends: true, After: s.elapsed, ExitCode: s.code}
		}
	}
	return Program{}
}

// asService returns the behaviour of a main container or a sidecar. Such a container runs forever, unless its command shows when it ends.
func (a analysis) asService() Program {
	program := a.asTask()
	if a.runsUnknown || slices.ContainsFunc(a.likely(), func(s state) bool { return s.code == 0 && s.elapsed != program.After }) {
		return Program{}
	}
	return program
}

func (s state) returning(code int32) state {
	s.code = code
	return s
}

func (s state) sleeping(length time.Duration) state {
	s.code, s.elapsed = 0, min(s.elapsed+length, forever)
	s.exited = s.elapsed == forever
	return s
}

// unknownWord stands for a word whose value is only known when the command runs.
const unknownWord = "\x00"

var (
	shells = []string{"sh", "bash", "ash", "dash", "ksh", "zsh"}
	// These commands end at once. succeedingCommands always succeed, and quickCommands may fail.
	succeedingCommands = []string{"true", ":", "echo", "printf", "date", "pwd", "id", "hostname", "uname", "printenv"}
	quickCommands      = []string{"test", "[", "cd", "ls", "mkdir", "touch", "rm", "chmod", "ln", "mv", "unset", "umask", "ulimit"}

	pythonName = regexp.MustCompile(`^python[\d.]*$`)
	sleepTime  = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([smhd]?)$`)
)

// command returns the paths through one program with its arguments.
func (a *analysis) command(s state, words []string) []state {
	if len(words) == 0 {
		return a.unknown(s)
	}
	switch name, args := path.Base(words[0]), words[1:]; {
	case strings.Contains(words[0], " ") && !strings.Contains(words[0], "/"):
		// A whole command line in one word names no program, so the result is "command not found".
		return []state{s.returning(127)}
	case slices.Contains(succeedingCommands, name), name == "env" && len(args) == 0:
		return []state{s.returning(0)}
	case slices.Contains(quickCommands, name), name == "cat" && len(args) > 0 && !slices.Contains(args, "-"):
		return []state{s.returning(0), s.returning(1)}
	case name == "false":
		return []state{s.returning(1)}
	case name == "exit":
		// exit is a shell builtin, and not a program.
		return []state{s.returning(127)}
	case name == "sleep" && len(args) > 0:
		return a.sleep(s, args)
	case name == "tail" && len(args) == 2 && strings.EqualFold(args[0], "-f") && args[1] == "/dev/null":
		return []state{s.sleeping(forever)}
	case name == "env" && strings.Contains(args[0], "="):
		return a.command(s, slices.Concat(words[:1], args[1:]))
	case name == "busybox", name == "env":
		return a.command(s, args)
	case slices.Contains(shells, name):
		return a.shell(s, args)
	case pythonName.MatchString(name) && len(args) >= 2 && args[len(args)-2] == "-c":
		return a.python(s, args[len(args)-1])
	}
	return a.unknown(s)
}

func (a *analysis) unknown(s state) []state {
	a.runsUnknown = true
	return []state{s.returning(0), s.returning(1)}
}

func (a *analysis) sleep(s state, args []string) []state {
	units := map[string]time.Duration{"": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}
	for _, arg := range args {
		if parts := sleepTime.FindStringSubmatch(arg); parts != nil {
			number, _ := strconv.ParseFloat(parts[1], 64)
			s = s.sleeping(time.Duration(min(number*float64(units[parts[2]]), float64(forever))))
		} else if strings.EqualFold(arg, "infinity") || strings.EqualFold(arg, "inf") {
			s = s.sleeping(forever)
		} else {
			return a.unknown(s)
		}
	}
	return []state{s}
}

var (
	pythonNoOp  = regexp.MustCompile(`^(|pass|import (sys|os|time)(, *(sys|os|time))*|print\(('[^']*'|"[^"]*")?\))$`)
	pythonSleep = regexp.MustCompile(`^time\.sleep\(([\d.]+)\)$`)
	pythonExit  = regexp.MustCompile(`^(?:sys\.exit|exit|os\._exit|raise SystemExit)\((\d{0,3})\)$`)
	pythonRaise = regexp.MustCompile(`^raise \w*(Error|Exception)\b`)
)

// python interprets the few statements that commonly replace a training script after `python -c`.
func (a *analysis) python(s state, script string) []state {
	for _, statement := range strings.FieldsFunc(script, func(r rune) bool { return r == ';' || r == '\n' }) {
		statement = strings.TrimSpace(statement)
		if parts := pythonExit.FindStringSubmatch(statement); parts != nil {
			code, _ := strconv.Atoi(parts[1])
			return []state{s.returning(int32(code % 256))}
		}
		if parts := pythonSleep.FindStringSubmatch(statement); parts != nil {
			s = a.sleep(s, parts[1:])[0]
		} else if pythonRaise.MatchString(statement) {
			return []state{s.returning(1)}
		} else if !pythonNoOp.MatchString(statement) {
			return a.unknown(s)
		}
	}
	return []state{s.returning(0)}
}

package clock

import (
	"encoding/json"
	"io"
	"os/exec"
	"time"
)

// watchRound is how long the watcher looks for a rest before it answers that the cluster is busy.
const watchRound = time.Second

// question asks the watcher for the next rest.
type question struct {
	// Add has the processes that were started since the last question.
	Add map[int]Role
	// Jumped asks to wake the programs first, so that they look at their timers.
	Jumped bool
}

// answer says what the watcher has seen. It names a process by the ID of its ancestor from a question.
type answer struct {
	// Busy is the process that has kept the cluster from resting, or zero.
	Busy int
	// RestedAt is a real time at which no thread of any process could run.
	RestedAt time.Duration
	// NeedsWall is a process that may be waiting for something that is not on the clock, or zero. It has a child, or a connection to the outside.
	NeedsWall int
	// Lost is a process that is no longer on the clock, or zero.
	Lost int
}

// watcher is a copy of this binary that tells when the cluster is at rest.
// It is a process of its own, because this process plays the nodes and relays connections, and so must be at rest too.
type watcher struct {
	command   *exec.Cmd
	questions io.WriteCloser
	answers   *json.Decoder
}

func startWatcher() (*watcher, error) {
	w := &watcher{command: copyOfSelf(watcherJob)}
	var err error
	if w.questions, err = w.command.StdinPipe(); err != nil {
		return nil, err
	}
	answers, err := w.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	w.answers = json.NewDecoder(answers)
	return w, w.command.Start()
}

func (w *watcher) ask(q question) (a answer, _ error) {
	if err := json.NewEncoder(w.questions).Encode(q); err != nil {
		return a, err
	}
	err := w.answers.Decode(&a)
	return a, err
}

func (w *watcher) stop() {
	_ = w.command.Process.Kill()
	_ = w.command.Wait()
}

// Package progress prints what a run is doing, and what it is waiting for.
package progress

import (
	"fmt"
	"io"
	"log"
	"os"
	"time"
)

const (
	firstDelay = 5 * time.Second
	interval   = 30 * time.Second
)

var logger = log.New(os.Stderr, "seatrial: ", 0)

// To redirects the messages.
func To(out io.Writer) { logger.SetOutput(out) }

// Say prints a line at once.
func Say(format string, args ...any) { logger.Printf(format, args...) }

// Waiting prints what() after a few seconds, and then at intervals until done is called.
func Waiting(what func() string) (done func()) {
	started, stop := time.Now(), make(chan struct{})
	go func() {
		for delay := firstDelay; ; delay = interval {
			select {
			case <-stop:
				return
			case <-time.After(delay):
				Say("[%s] %s", time.Since(started).Round(time.Second), what())
			}
		}
	}()
	return func() { close(stop) }
}

// Waitingf is Waiting with a fixed text.
func Waitingf(format string, args ...any) (done func()) {
	return Waiting(func() string { return fmt.Sprintf(format, args...) })
}

package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// raceHeading begins each report of Go's race detector, and raceEnd follows it.
var raceHeading = regexp.MustCompile(`(?m)WARNING: DATA RACE\r?$`)

const raceEnd = "\n=================="

// raceReports returns the race reports in a log. An incomplete report extends to the end of the log. Each report is cut to maxLines lines.
func raceReports(log []byte) (reports []string) {
	const maxLines = 120
	for _, at := range raceHeading.FindAllIndex(log, -1) {
		report, _, _ := bytes.Cut(log[at[0]:], []byte(raceEnd))
		lines := bytes.SplitN(report, []byte("\n"), maxLines+1)
		reports = append(reports, string(bytes.TrimSpace(bytes.Join(lines[:min(len(lines), maxLines)], []byte("\n")))))
	}
	return reports
}

// racyLogs counts the logs with race reports, so that each saved log gets a name that is unique across all clusters of the run.
var racyLogs atomic.Int64

// DataRace is the error for a data race that a controller has reported.
type DataRace string

func (r DataRace) Error() string { return string(r) }

// races collects the data races that the controllers of one component report.
type races struct {
	mu   sync.Mutex
	logs map[string]*racyLog
}

// racyLog is a log with at least one report.
type racyLog struct {
	text    []byte
	reports []string
	// found is when the latest report was first seen.
	found time.Time
	// number makes the name of the kept copy unique.
	number int64
}

// scan records the race reports in the logs, which are keyed by file name. A log may repeat text from an earlier call.
func (r *races) scan(logs map[string][]byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, text := range logs {
		for _, report := range raceReports(text) {
			if r.logs == nil {
				r.logs = map[string]*racyLog{}
			}
			if r.logs[name] == nil {
				r.logs[name] = &racyLog{number: racyLogs.Add(1)}
			}
			r.logs[name].add(report, text)
		}
	}
}

func (l *racyLog) add(report string, text []byte) {
	switch {
	case bytes.HasPrefix(text, l.text):
		l.text = text
	case !bytes.Contains(l.text, []byte(report)):
		// Append, because logs from the API server are read in parts.
		l.text = slices.Concat(l.text, text)
	}
	// Replace a partial report, because the program may still have been writing it during the previous read.
	if i := slices.IndexFunc(l.reports, func(known string) bool { return strings.HasPrefix(report, known) }); i >= 0 {
		l.reports[i] = report
		return
	}
	l.reports, l.found = append(l.reports, report), time.Now()
}

// checkRaces returns an error for each log in which a race was found after since, and saves those logs.
func (d *deploymentController) checkRaces(ctx context.Context, since time.Time) (err error) {
	if d.unreadLogs != nil {
		d.races.scan(d.unreadLogs(ctx))
	}
	d.races.mu.Lock()
	defer d.races.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(d.races.logs)) {
		log := d.races.logs[name]
		if log.found.Before(since) {
			continue
		}
		message := d.component.Name + " reported a data race:\n" + log.reports[0]
		if len(log.reports) > 1 {
			message = fmt.Sprintf("%s reported %d data races. The latest is:\n%s", d.component.Name, len(log.reports), log.reports[len(log.reports)-1])
		}
		message = strings.ReplaceAll(message, "\n", "\n    ")
		var keepErr error
		if d.config.KeepLog != nil {
			var path string
			if path, keepErr = d.config.KeepLog(fmt.Sprintf("%s-race-%d-%s", d.config.Run, log.number, name), log.text); keepErr == nil {
				message += "\nlog:      " + path
			}
		}
		err = errors.Join(err, DataRace(message), keepErr)
	}
	return err
}

// checkRaces returns the data races that were found in the named components after since.
func (c *shared) checkRaces(ctx context.Context, components []string, since time.Time) (err error) {
	for _, name := range components {
		if controller, isReal := c.controllers[name].(*deploymentController); isReal {
			err = errors.Join(err, controller.checkRaces(ctx, since))
		}
	}
	return err
}

// checkAllRaces runs when the cluster closes. It returns every race, so that the run also fails for a race that no scenario has reported.
func (c *shared) checkAllRaces(ctx context.Context) error {
	return c.checkRaces(ctx, slices.Sorted(maps.Keys(c.controllers)), time.Time{})
}

// racyFiles returns a function for deploymentController.unreadLogs. It reads only what was added to the component's
// log files since its last call, until one of them has a race report. From then on it returns that whole file.
func (c *LocalCluster) racyFiles(of *component.Component) func(context.Context) map[string][]byte {
	var mu sync.Mutex
	clean := map[string]int64{}
	return func(context.Context) map[string][]byte {
		mu.Lock()
		defer mu.Unlock()
		logs := map[string][]byte{}
		for _, file := range c.host.LogFiles(of) {
			// Overlap with the previous read, in case it ended in the middle of a report's heading.
			const overlap = 64
			from := max(clean[file]-overlap, 0)
			if added := process.ReadFrom(file, from); raceHeading.Match(added) {
				logs[filepath.Base(file)] = process.ReadFrom(file, 0)
			} else {
				clean[file] = from + int64(len(added))
			}
		}
		return logs
	}
}

package report

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// JobFiles have a row for each job of a replay. The second is for the old configuration.
var JobFiles = []string{"jobs.csv", "old-jobs.csv"}

const jobsHeader = "name,namespace,queue,submitted,started,finished,wait_seconds,evictions\n"

var jobsSignature = regexp.MustCompile("^" + jobsHeader)

// RemoveJobFiles removes the tables of an earlier replay from a folder. It fails, and removes nothing, if Seatrial did not write one of them.
func RemoveJobFiles(dir string) error {
	for _, name := range JobFiles {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil && !beginsWith(filepath.Join(dir, name), jobsSignature) {
			return errForeign(dir, name)
		}
	}
	for _, name := range JobFiles {
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (r *Replay) writeJobFiles(dir string) error {
	err := RemoveJobFiles(dir)
	for i, figures := range []*Figures{&r.Figures, r.Old} {
		if err == nil && figures != nil {
			err = figures.writeJobs(filepath.Join(dir, JobFiles[i]))
		}
	}
	return err
}

func (f *Figures) writeJobs(path string) (err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	buffer := bufio.NewWriter(file)
	fmt.Fprint(buffer, jobsHeader)
	table := csv.NewWriter(buffer)
	for job := range f.Jobs {
		wait := ""
		if !job.Started.IsZero() {
			wait = strconv.FormatFloat(float64(job.Started.Sub(job.Submitted).Milliseconds())/1000, 'f', -1, 64)
		}
		// The writer keeps its first error.
		_ = table.Write([]string{
			asText(job.Name), asText(job.Namespace), asText(job.Queue), timeCell(job.Submitted), timeCell(job.Started), timeCell(job.Finished), wait, strconv.Itoa(job.Evictions),
		})
	}
	table.Flush()
	return errors.Join(table.Error(), buffer.Flush())
}

func timeCell(moment time.Time) string {
	if moment.IsZero() {
		return ""
	}
	return moment.UTC().Format("2006-01-02T15:04:05.999Z07:00")
}

// formulaStart matches where a spreadsheet would see a formula begin. One that splits rows at semicolons or tabs sees a new cell after each.
var formulaStart = regexp.MustCompile(`(^|[;\t\r\n])([\s"]*[-=+@＝＋－＠])`)

// asText keeps a spreadsheet from running a user's text as a formula.
func asText(text string) string {
	if !strings.ContainsAny(text, "-=+@＝＋－＠") {
		return text
	}
	return formulaStart.ReplaceAllString(text, "$1'$2")
}

package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	jsonFile     = "report.json"
	markdownFile = "report.md"
	htmlFile     = "report.html"
	junitFile    = "junit.xml"
)

// signatures match the start of each file that Seatrial writes. They must also match the files that earlier releases wrote.
var signatures = map[string]*regexp.Regexp{
	jsonFile:     regexp.MustCompile(`^\{\s*("verdict":\s*"\w+",\s*)?"run":\s*"[^"]*",\s*"started":\s*"[^"]+",\s*"seconds":\s*[-+.\de]+,\s*"(notices|clusters)":`),
	markdownFile: regexp.MustCompile(`^# Seatrial: (passed|failed|skipped)\s+(> \*\*.*\s+)*\d+ passed, \d+ failed, `),
	htmlFile:     regexp.MustCompile(`^<!doctype html>\s*<html lang="en">\s*<head>\s*(<meta [^>]*>\s*){3}<title>Seatrial: (passed|failed|skipped)</title>`),
	junitFile:    regexp.MustCompile(`^<\?xml [^>]*>\s*<testsuites>\s*<testsuite name="seatrial" tests="\d+" failures="\d+" errors=`),
}

// IsOwnFile reports whether a path is a report file that Seatrial wrote. It returns false for a symbolic link.
func IsOwnFile(path string) bool { return beginsWith(path, signatures[filepath.Base(path)]) }

func beginsWith(path string, signature *regexp.Regexp) bool {
	const headSize = 1 << 20
	if info, err := os.Lstat(path); signature == nil || err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, headSize))
	// An empty file counts too, because a run that is killed while writing leaves one, and replacing it loses nothing.
	return err == nil && (len(head) == 0 || signature.Match(bytes.TrimPrefix(head, []byte("\ufeff"))))
}

// IsIn reports whether a folder holds any report file that Seatrial wrote.
func IsIn(dir string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(signatures)), func(name string) bool { return IsOwnFile(filepath.Join(dir, name)) })
}

// EvidenceFolder is the folder, next to the report files, that has one subfolder for each scenario with evidence.
const EvidenceFolder = "evidence"

// evidenceName matches the name of an evidence folder: a run's ID, a number and a scenario's name.
var evidenceName = regexp.MustCompile(`^r[b-df-hj-np-tv-xz24-9]{5}-\d+-.`)

// IsEvidence reports whether a folder holds the evidence of one scenario.
func IsEvidence(dir string) bool {
	return filepath.Base(filepath.Dir(dir)) == EvidenceFolder && evidenceName.MatchString(filepath.Base(dir))
}

// Write saves report.json, report.md, report.html and junit.xml in a folder. It fails if one of these files exists and Seatrial did not write it.
// In that case it creates no new file, and overwrites Seatrial's own files with a failed report, so that an earlier pass does not remain.
func (r Report) Write(dir string) error {
	var own, missing, foreign []string
	for _, name := range slices.Sorted(maps.Keys(signatures)) {
		path := filepath.Join(dir, name)
		switch _, err := os.Lstat(path); {
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, name)
		case err != nil:
			return err
		case IsOwnFile(path):
			own = append(own, name)
		default:
			foreign = append(foreign, name)
		}
	}
	if len(foreign) == 0 {
		err := r.writeFiles(dir, slices.Concat(own, missing))
		if err == nil && r.Replay != nil {
			err = r.Replay.writeJobFiles(dir)
		}
		return err
	}
	refusal := errForeign(dir, foreign...)
	r.Errors = append(slices.Clone(r.Errors), refusal.Error())
	return errors.Join(refusal, r.writeFiles(dir, own))
}

func errForeign(dir string, names ...string) error {
	return fmt.Errorf("%s holds %s, which Seatrial did not write and will not replace; name another folder with --artifacts", dir, strings.Join(names, " and "))
}

func (r Report) writeFiles(dir string, names []string) error {
	contents, err := r.render()
	if err != nil {
		return err
	}
	for _, name := range names {
		// Remove the old file first, so that a hard link to it, such as a user's backup, is not overwritten.
		path := filepath.Join(dir, name)
		_ = os.Remove(path)
		err = errors.Join(err, os.WriteFile(path, contents[name], 0o644))
	}
	return err
}

// render returns the contents of each file by its name.
func (r Report) render() (map[string][]byte, error) {
	r.Notices = append(r.caveats(), r.Notices...)
	data, err := json.MarshalIndent(struct {
		Verdict Status `json:"verdict"`
		Report
	}{r.Verdict(), r}, "", "  ")
	if err != nil {
		return nil, err
	}
	var page bytes.Buffer
	if err := htmlPage.Execute(&page, r); err != nil {
		return nil, err
	}
	junit, err := r.junit()
	return map[string][]byte{jsonFile: data, markdownFile: r.markdown(), htmlFile: page.Bytes(), junitFile: junit}, err
}

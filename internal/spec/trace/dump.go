package trace

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// dump reads the output of kubectl get workloads -o json. It decodes one Workload at a time, because each is far larger than its job.
type dump struct {
	*reader
	data    []byte
	decoder *json.Decoder
	// at is the line of the byte at offset.
	at     yamlfile.Pos
	offset int64
	// unfinished are the Workloads that still run. They are played until end, the latest time in their list.
	unfinished []locatedWorkload
	end        time.Time
}

type locatedWorkload struct {
	*Workload
	at yamlfile.Pos
}

func (r *reader) readWorkloads(path string, data []byte) error {
	d := &dump{reader: r, data: data, decoder: json.NewDecoder(bytes.NewReader(data)), at: yamlfile.Pos{File: path, Line: 1}}
	// A file can hold several lists, one after the other.
	for len(bytes.TrimSpace(data[d.decoder.InputOffset():])) > 0 {
		if err := d.readList(); err != nil {
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				err = errors.New("the file ends in the middle of a list")
			}
			if !errors.As(err, new(*yamlfile.Error)) {
				err = d.position().Errorf("%v", err)
			}
			return err
		}
	}
	return nil
}

// position returns the line of the next value.
func (d *dump) position() yamlfile.Pos {
	next := int64(len(d.data) - len(bytes.TrimLeft(d.data[d.decoder.InputOffset():], ", \t\r\n")))
	d.at.Line += bytes.Count(d.data[d.offset:next], []byte("\n"))
	d.offset = next
	return d.at
}

var errNoList = errors.New("want a list of Workloads, as kubectl get workloads -A -o json prints it")

func (d *dump) expect(delimiter json.Delim) error {
	token, err := d.decoder.Token()
	if err == nil && token != delimiter || err != nil && delimiter == '{' {
		return errNoList
	}
	return err
}

func (d *dump) readList() error {
	at, hasItems := d.position(), false
	if err := d.expect('{'); err != nil {
		return err
	}
	for d.decoder.More() {
		key, err := d.decoder.Token()
		if err == nil && key == "items" {
			hasItems, err = true, d.readItems()
		} else if err == nil {
			err = d.decoder.Decode(new(json.RawMessage))
		}
		if err != nil {
			return err
		}
	}
	if err := d.expect('}'); err != nil || hasItems {
		return err
	}
	return at.Errorf("%v", errNoList)
}

func (d *dump) readItems() error {
	d.beginDump()
	d.unfinished, d.end = nil, time.Time{}
	if err := d.expect('['); err != nil {
		return err
	}
	for d.decoder.More() {
		if err := d.readItem(); err != nil {
			return err
		}
	}
	for _, w := range d.unfinished {
		if err := d.addWorkload(w, d.end, running); err != nil {
			return err
		}
	}
	return d.expect(']')
}

func (d *dump) readItem() error {
	w := locatedWorkload{Workload: &Workload{}, at: d.position()}
	err := d.decoder.Decode(w.Workload)
	switch {
	case w.Kind != "Workload" && w.Kind != "":
		return w.at.Errorf("this is a %s; %v", w.Kind, errNoList)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return err
	case err != nil:
		return w.at.Errorf("the Workload that begins here is malformed: %v", err)
	case w.Metadata.CreationTimestamp.IsZero() || len(w.Spec.PodSets) == 0:
		return w.at.Errorf("the Workload has no creationTimestamp or no podSets; %v", errNoList)
	}
	if d.withZone.File == "" {
		d.withZone = w.at
	}
	if w.lastSeen().After(d.end) {
		d.end = w.lastSeen()
	}
	switch {
	case !w.HasRun():
		return d.addWorkload(w, time.Time{}, notStarted)
	case w.Finished().IsZero():
		d.unfinished = append(d.unfinished, w)
		return nil
	}
	return d.addWorkload(w, w.Finished(), ended)
}

func (d *dump) addWorkload(w locatedWorkload, end time.Time, progress progress) error {
	job, isExact := w.Job(end)
	if !isExact && progress != notStarted {
		d.notes.add(w.at, unequalPods)
	}
	if w.HasEarlierRuns() {
		d.notes.add(w.at, "These jobs were evicted and ran again. Each was played for as long as its last run, which is too short if it went on from a checkpoint")
	}
	job.At, job.Shape = w.at, d.shapes.intern(d.Columns.leaveOutOf(*job.Shape))
	return d.add(entry{Job: job, progress: progress})
}

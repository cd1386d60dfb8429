package trace

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// table reads the rows of one file.
type table struct {
	*reader
	header
	body []byte
	// resources are the fields that are requests.
	resources []string
	numbers   numberFormat
	times     timeFormat
	// knownShapes has the shape for the text of a row's cells, because parsing them is most of the work.
	knownShapes map[string]*Shape
	names       map[string]string
}

func (r *reader) readTable(path string, data []byte) (err error) {
	t := &table{reader: r, knownShapes: map[string]*Shape{}, names: map[string]string{}}
	if bytes.Contains(data, []byte("\r")) {
		data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	if t.header, t.body, err = findHeader(path, data, r.Columns); err != nil {
		return err
	}
	for _, field := range slices.Sorted(maps.Keys(t.columns)) {
		r.usedColumns[field] = r.usedColumns[field] || r.Columns[field] != ""
		if isResource(field) {
			t.resources = append(t.resources, field)
		}
	}
	if len(t.unknown) > 0 && !t.isSacct {
		r.notes.add(t.at, "The replay does not use the columns "+quoteAll(t.unknown))
	}
	if err := t.survey(); err != nil {
		return err
	}
	r.beginDump()
	return t.eachRow(r.beginDump, func(at yamlfile.Pos, cells []string) error {
		row := &row{table: t, at: at, cells: cells}
		if t.isSacct {
			return row.addSlurmJob()
		}
		return row.addJob()
	})
}

// survey looks at all rows first, because a single value can show how the whole file writes its numbers and dates.
func (t *table) survey() error {
	t.numbers.commaSeparated, t.times = t.separator == ',' || t.isSacct, timeFormat{given: t.Dates, zone: t.Zone}
	count := 0
	return t.eachRow(func() {}, func(at yamlfile.Pos, cells []string) error {
		if count++; count > MaxJobs && !t.isSacct {
			return at.Errorf("there are more rows than the limit of %d", MaxJobs)
		}
		for field, column := range t.columns {
			switch text := cells[column.index]; field {
			case submittedField, startedField, finishedField:
				t.times.observe(text)
				t.numbers.observe(text)
			case nameField, namespaceField, queueField, nodeSelectorField, topologyField, uidField:
			default:
				t.numbers.observe(text)
			}
		}
		return nil
	})
}

// eachRow calls visit for each row that holds something. It calls onHeader where the header is repeated, as it is in a file made of several dumps.
func (t *table) eachRow(onHeader func(), visit func(at yamlfile.Pos, cells []string) error) error {
	next := t.csvRecords()
	if t.isRaw {
		next = t.sacctRecords()
	}
	for {
		record, line, err := next()
		at := yamlfile.Pos{File: t.at.File, Line: t.at.Line + line}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return at.Errorf(`%v; put a cell with a quote in quotes, and write that quote as ""`, err)
		}
		switch filled := trimCells(record); {
		case !slices.ContainsFunc(filled, func(cell string) bool { return strings.Trim(cell, "-:") != "" }):
		case len(filled) == 1 && filled[0] == "```":
		case len(filled) == len(t.cells) && strings.TrimPrefix(filled[0], "\ufeff") == t.cells[0] && slices.Equal(filled[1:], t.cells[1:]):
			onHeader()
		case len(record) < len(t.cells) || len(filled) > len(t.cells):
			return at.Errorf("the row has %d cells, and the header on line %d has %d%s", len(record), t.at.Line, len(t.cells), t.adviceOnCells(len(filled)))
		default:
			if err := visit(at, record); err != nil {
				return err
			}
		}
	}
}

func (t *table) adviceOnCells(count int) string {
	switch {
	case count < len(t.cells):
		return ""
	case t.isRaw:
		return "; a value holds a |, so leave fields such as JobName out of --format"
	}
	return "; put a cell that holds the separator in quotes"
}

// csvRecords returns a function that reads the next record, and the number of its first line within the body.
func (t *table) csvRecords() func() ([]string, int, error) {
	reader := newCSVReader(t.body, t.separator)
	return func() ([]string, int, error) {
		record, err := reader.Read()
		if malformed, isMalformed := errors.AsType[*csv.ParseError](err); isMalformed {
			return nil, malformed.StartLine, malformed.Err
		} else if err != nil {
			return nil, 0, err
		}
		line, _ := reader.FieldPos(0)
		return record, line, nil
	}
}

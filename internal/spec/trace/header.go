package trace

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// column is where a table has a field.
type column struct {
	index int
	// unit is the unit of the numbers that have none, if the header names one.
	header, unit string
}

// header is the row of a table that names its columns.
type header struct {
	at        yamlfile.Pos
	separator rune
	// cells end with the last one that is not empty.
	cells   []string
	columns map[string]column
	// unknown are the headers that name no field, and repeated is a field that has two columns.
	unknown  []string
	repeated string
	isSacct  bool
	// isRaw is set for sacct's own output, which quotes nothing. A spreadsheet that saves it again may add quotes.
	isRaw bool
}

// findHeader finds the header among a file's first lines, and returns the text below it. The header is the line that names the most fields.
func findHeader(path string, data []byte, given Columns) (best header, body []byte, _ error) {
	const maxLines, maxLength = 50, 1 << 16
	number, offset := 0, 0
	for line := range bytes.Lines(data) {
		if number, offset = number+1, offset+len(line); number > maxLines || len(line) > maxLength {
			break
		}
		for _, separator := range ",;\t|" {
			cells, _ := newCSVReader(line, separator).Read()
			if candidate := newHeader(cells, given); len(candidate.columns) > len(best.columns) {
				best, body = candidate, data[offset:]
				best.at, best.separator = yamlfile.Pos{File: path, Line: number}, separator
				best.isRaw = best.isSacct && separator == '|' && !bytes.Contains(line, []byte(`"`))
			}
		}
	}
	if len(best.columns) < 2 {
		return best, nil, fmt.Errorf("%s: %s", path, explainMissingHeader(data))
	}
	return best, body, best.check(given)
}

func explainMissingHeader(data []byte) string {
	switch text := bytes.TrimSpace(data); {
	case len(text) == 0:
		return "the file is empty"
	case bytes.HasPrefix(text, []byte("PK\x03\x04")):
		return "this is a workbook or an archive; save the table as CSV"
	case bytes.HasPrefix(text, []byte("\x1f\x8b")):
		return "the file is compressed; unpack it"
	case bytes.HasPrefix(text, []byte("apiVersion:")):
		return "this is YAML; get Workloads with kubectl get workloads -A -o json, and give queues with --queues"
	case bytes.HasPrefix(text, []byte("JobID ")):
		return "the columns of sacct cut values short; " + sacctAdvice
	}
	return "found no header with the columns name, namespace, queue, submitted and duration; name other headers as in --column submitted=submit_time"
}

func newCSVReader(data []byte, separator rune) *csv.Reader {
	reader := csv.NewReader(bytes.NewReader(data))
	// A tab counts as a leading space, so trimming would swallow the empty cells of a table that tabs separate.
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace, reader.ReuseRecord = separator, -1, separator != '\t', true
	return reader
}

func newHeader(cells []string, given Columns) header {
	h := header{cells: trimCells(cells), columns: map[string]column{}}
	// A user who names the column of the submission has a table, whatever its headers look like.
	h.isSacct = isSacctHeader(h.cells) && given.fieldFor("Submit") == ""
	for i, cell := range h.cells {
		name, unit := cutUnit(cell)
		field := given.fieldFor(cell)
		if field == "" {
			field = h.ownField(cell, name, unit)
			if _, isReplaced := given[field]; isReplaced {
				continue
			}
		}
		if !isUnitOf(field, unit) {
			unit = ""
		}
		switch _, isRepeated := h.columns[field]; {
		case field == "" && cell != "":
			h.unknown = append(h.unknown, cell)
		case field == "":
		case isRepeated:
			h.repeated = field
		default:
			h.columns[field] = column{index: i, header: cell, unit: unit}
		}
	}
	return h
}

// ownField returns the field that a header names by itself, or "". name and unit are the header's two parts.
func (h *header) ownField(cell, name, unit string) string {
	if h.isSacct {
		return sacctField(cell, h.cells)
	}
	if field := fieldNamed(cell); field != "" {
		return field
	}
	if field := fieldNamed(name); isUnitOf(field, unit) {
		return field
	}
	return ""
}

// trimCells removes the spaces around each cell, and the empty cells at the end.
func trimCells(cells []string) []string {
	end := 0
	for i := range cells {
		if cells[i] = strings.TrimSpace(cells[i]); cells[i] != "" {
			end = i + 1
		}
	}
	return cells[:end]
}

func (h *header) has(field string) bool {
	_, found := h.columns[field]
	return found
}

func (h *header) hasOtherDevice() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(h.columns)), func(field string) bool { return strings.Contains(field, "/") })
}

func (h *header) check(given Columns) error {
	if h.repeated != "" {
		return h.at.Errorf("two columns hold the field %s; remove or rename one", h.repeated)
	}
	var missing []string
	for field, isPresent := range map[string]bool{
		nameField: h.has(nameField), submittedField: h.has(submittedField), queueField: h.has(queueField) || h.has(namespaceField),
		durationField: h.has(durationField) || h.has(startedField) && h.has(finishedField),
	} {
		if !isPresent {
			missing = append(missing, field)
		}
	}
	slices.Sort(missing)
	switch {
	case h.isSacct && (len(missing) > 0 || !h.hasSacctResources()):
		return h.at.Errorf("this output of sacct lacks a job's times, account or resources; %s", sacctAdvice)
	case len(missing) > 0 && given[missing[0]] != "":
		return h.at.Errorf("there is no column %q, which --column names; the columns are %s", given[missing[0]], quoteAll(h.cells))
	case len(missing) > 0:
		return h.at.Errorf("there is no column for %s; the columns are %s, and --column %s=HEADER names another", strings.Join(missing, " or "), quoteAll(h.cells), missing[0])
	case h.isSacct:
		return nil
	}
	for _, field := range slices.Sorted(maps.Keys(lookalikes)) {
		i := slices.IndexFunc(h.unknown, func(cell string) bool { return lookalikes[field].MatchString(plain(cell)) })
		if _, isDecided := given[field]; i >= 0 && !isDecided && !h.has(field) && (field != string(GPU) || !h.hasOtherDevice()) {
			meaning := ""
			if isResource(field) {
				meaning = " if it has each pod's amount"
			}
			return h.at.Errorf("the column %q looks like %s; give --column %q%s, or --column %s= to leave it out", h.unknown[i], field, field+"="+h.unknown[i], meaning, field)
		}
	}
	return nil
}

func quoteAll(texts []string) string {
	return strings.Join(lists.Map(texts, func(text string) string { return fmt.Sprintf("%.60q", text) }), ", ")
}

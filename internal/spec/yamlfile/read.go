// Package yamlfile reads the YAML that users write, and says on which line it is wrong.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits on one file.
const (
	MaxBytes = 4 << 20
	// MaxValues and MaxExpandedBytes apply after aliases are expanded.
	MaxValues        = 500_000
	MaxExpandedBytes = 4 * MaxBytes
)

// Pos is a line of a file.
type Pos struct {
	File string
	Line int
}

func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Errorf makes an error that begins with the position.
func (p Pos) Errorf(format string, args ...any) error {
	return &Error{Pos: p, Err: fmt.Errorf(format, args...)}
}

// Error is a mistake at a position.
type Error struct {
	Pos
	Err error
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %v", e.Pos, e.Err) }

func (e *Error) Unwrap() error { return e.Err }

// Read returns the file's documents, without the empty ones.
func Read(name string, from io.Reader) ([]*Node, error) { return ReadUpTo(name, from, MaxBytes) }

// ReadUpTo is like Read with another size limit, which must be a multiple of MaxBytes. The other limits scale with it.
func ReadUpTo(name string, from io.Reader, limit int) ([]*Node, error) {
	data, err := readBytes(name, from, limit)
	if err != nil {
		return nil, err
	}
	if start := openingFence.FindIndex(data); start != nil {
		return nil, fenceError(name, bytes.Count(data[:start[1]], []byte("\n"))+1)
	}
	parsed, err := parse(name, data)
	if err != nil {
		return nil, err
	}
	tree := builder{file: name, scale: limit / MaxBytes, open: map[*yaml.Node]bool{}, tags: tagPlaces(data)}
	return tree.buildAll(parsed)
}

func (b *builder) buildAll(parsed []*yaml.Node) (documents []*Node, _ error) {
	for _, document := range parsed {
		node, err := b.build(document)
		if err != nil {
			return nil, err
		}
		if !node.IsNull() {
			documents = append(documents, node)
		}
	}
	return documents, nil
}

// parse reads JSON as JSON, and all else as YAML.
func parse(name string, data []byte) ([]*yaml.Node, error) {
	documents, jsonErr := parseJSON(name, data)
	if documents != nil {
		return documents, nil
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil && jsonErr != nil && strings.EqualFold(path.Ext(name), ".json"):
			return nil, jsonErr
		case err != nil:
			return nil, syntaxError(name, data, err)
		}
		documents = append(documents, document.Content[0])
	}
}

// ReadOne reads a file that holds one document. A file without any reads as an empty map.
func ReadOne(name string, from io.Reader) (*Node, error) {
	documents, err := Read(name, from)
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return NewMap(Pos{name, 1}), nil
	case len(documents) > 1:
		return nil, documents[1].Errorf("a second document begins here, and this file takes only one")
	}
	return documents[0], nil
}

// ReadBytes reads a whole file that is within the size limit.
func ReadBytes(name string, from io.Reader) ([]byte, error) { return readBytes(name, from, MaxBytes) }

func readBytes(name string, from io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, int64(limit)+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(data) > limit {
		return nil, fmt.Errorf("%s: the file is larger than the limit of %d MiB", name, limit>>20)
	}
	return data, nil
}

var (
	parserMessage = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	// optionalInFlow matches CEL's ".?" in an unquoted value of a flow map or list.
	optionalInFlow = regexp.MustCompile(`[:-] +[{\[][^"']*\.\?`)
	variableInFlow = regexp.MustCompile(`(^|[:-] +)[{\[][^"']*\$\{`)
	tabIndent      = regexp.MustCompile(`^ *\t`)
	openingFence   = regexp.MustCompile("^\ufeff?\\s*(```|~~~)")
)

func fenceError(name string, line int) error {
	return Pos{name, line}.Errorf("this line is a Markdown code fence; remove it, and keep only the YAML between the fences")
}

// syntaxError rewrites a parser error. It looks for common mistakes near the reported line, and reports the first one that it finds.
func syntaxError(name string, data []byte, err error) error {
	parts := parserMessage.FindStringSubmatch(err.Error())
	if parts == nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	line, _ := strconv.Atoi(parts[1])
	if strings.Contains(parts[2], "cannot start any token") || strings.Contains(parts[2], "not allowed in this context") {
		// The parser reports no line number for an error on the first line.
		line = max(line, 1)
	}
	lines := strings.Split(string(data), "\n")
	if n := slices.IndexFunc(lines, func(text string) bool { return strings.HasPrefix(text, "```") }); n >= 0 {
		return fenceError(name, n+1)
	}
	// For a tab, the parser reports its line, the line before, or the first line of the text that holds it.
	for n := max(line, 1); n <= len(lines) && (n <= line+1 || strings.Contains(parts[2], "tab character")); n++ {
		if tabIndent.MatchString(lines[n-1]) {
			return Pos{name, n}.Errorf("this line is indented with a tab; YAML takes only spaces")
		}
	}
	for n := max(line, 1); n <= min(line+1, len(lines)); n++ {
		if strings.Contains(lines[n-1], "${{") {
			return Pos{name, n}.Errorf("%s; put quotes around a value that holds ${{ }}", parts[2])
		}
	}
	for n := max(line, 1); n <= min(line+1, len(lines)); n++ {
		if variableInFlow.MatchString(lines[n-1]) {
			return Pos{name, n}.Errorf("%s; inside { } and [ ], put quotes around a value that holds ${ }", parts[2])
		}
		if optionalInFlow.MatchString(lines[n-1]) {
			return Pos{name, n}.Errorf("%s; inside { } and [ ], put quotes around a value that holds ?", parts[2])
		}
	}
	for n := max(line-1, 1); n <= min(line+1, len(lines)); n++ {
		if strings.ContainsRune(lines[n-1], '\u00a0') {
			return Pos{name, n}.Errorf("%s; this line has a no-break space, which YAML does not take for a space", parts[2])
		}
	}
	// After a tag, the parser names the line on which the enclosing map began.
	for n := max(line, 1); n <= len(lines); n++ {
		if tagInLine.MatchString(lines[n-1]) {
			return Pos{name, line}.Errorf("%s; see line %d: %s", parts[2], n, tagAdvice)
		}
	}
	return Pos{name, line}.Errorf("%s", parts[2])
}

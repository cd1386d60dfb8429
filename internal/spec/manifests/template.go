package manifests

import (
	"regexp"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// template is the YAML structure of a Helm template. Helm reports only the file that an object came from, so line numbers are found by matching keys.
type template struct {
	file string
	// lines are the lines of the file, with each {{ }} action replaced by hole.
	lines     []string
	documents []*outline
}

// outline is a document, a key or an item of a list in a template.
type outline struct {
	line, indent int
	// key is empty for an item. text is what follows the key or the dash on its line.
	key, text string
	children  []*outline
}

// hole is the placeholder for a {{ }} action, which may print anything.
const hole = "\x00"

var (
	action      = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	keyInLine   = regexp.MustCompile(`^([^\s{\[#][^#]*?):(?:\s+(.*))?$`)
	lineComment = regexp.MustCompile(`(^|\s)#.*`)
)

func parseTemplate(file, text string) *template {
	text = action.ReplaceAllStringFunc(strings.TrimPrefix(text, "\ufeff"), func(action string) string {
		return hole + strings.Repeat("\n", strings.Count(action, "\n"))
	})
	t := &template{file: file, lines: strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")}
	// open is the stack of outlines from the current document down to the most recent key.
	var open []*outline
	for i, line := range t.lines {
		line = strings.TrimRight(lineComment.ReplaceAllString(line, ""), " \t")
		if strings.HasPrefix(line, "---") {
			open = nil
			continue
		}
		rest := strings.TrimLeft(line, " ")
		for strings.Trim(rest, hole+" ") != "" {
			if open == nil {
				open = []*outline{{line: i + 1, indent: -1, text: rest}}
				t.documents = append(t.documents, open[0])
			}
			// Indents are counted in half columns. A list's dash may be in the same column as its parent key, so it counts as half a column deeper.
			next := &outline{line: i + 1, indent: 2 * (len(line) - len(rest))}
			if rest == "-" || strings.HasPrefix(rest, "- ") {
				rest = strings.TrimLeft(rest[1:], " ")
				next.indent, next.text = next.indent+1, rest
			} else if parts := keyInLine.FindStringSubmatch(rest); parts != nil {
				next.key, next.text, rest = parts[1], parts[2], ""
			} else {
				break
			}
			for open[len(open)-1].indent >= next.indent {
				open = open[:len(open)-1]
			}
			parent := open[len(open)-1]
			parent.children, open = append(parent.children, next), append(open, next)
		}
	}
	return t
}

// place sets the position of each node in a rendered document to the matching line of the template.
func (t *template) place(document *yamlfile.Node) {
	found, score := bestFor(document, "", t.documents)
	if score <= 0 {
		found = nil
	}
	t.placeAt(document, found, yamlfile.Pos{File: t.file})
}

// placeAt sets a node's position from its outline. A node without an outline, such as one that toYaml printed, gets the position of its parent.
func (t *template) placeAt(node *yamlfile.Node, found *outline, parent yamlfile.Pos) {
	if found == nil {
		place(node, nil, parent)
		return
	}
	node.Pos, node.TextAt = yamlfile.Pos{File: t.file, Line: found.line}, yamlfile.Pos{}
	if strings.HasPrefix(found.text, "|") && t.hasText(found.line, node.Text()) {
		node.TextAt = yamlfile.Pos{File: t.file, Line: found.line + 1}
	}
	for i, field := range node.Fields {
		child, _ := bestFor(field.Value, field.Key, found.children)
		t.placeAt(field.Value, child, node.Pos)
		node.Fields[i].Pos = field.Value.Pos
	}
	for _, item := range node.Items {
		child, _ := bestFor(item, "", found.children)
		t.placeAt(item, child, node.Pos)
	}
}

// hasText reports whether the template's lines after the given line match the lines of text, one for one.
func (t *template) hasText(line int, text string) bool {
	for own := range strings.Lines(text) {
		if line >= len(t.lines) || strings.TrimSpace(t.lines[line]) == hole || !fits(t.lines[line], own) {
			return false
		}
		line++
	}
	return true
}

// bestFor returns the candidate that the node with this key most likely came from, or nil. A higher score means a closer match.
func bestFor(node *yamlfile.Node, key string, candidates []*outline) (best *outline, bestScore int) {
	for _, candidate := range candidates {
		if (key == "") != (candidate.key == "") || !fits(candidate.key, key) {
			continue
		}
		score := candidate.score(node)
		if candidate.key != "" && !strings.Contains(candidate.key, hole) {
			score++
		}
		if best == nil || score > bestScore {
			best, bestScore = candidate, score
		}
	}
	return best, bestScore
}

// score counts the keys and values that an outline has in common with a node. A value that differs counts against it.
func (o *outline) score(node *yamlfile.Node) (score int) {
	const same, different = 2, -4
	switch {
	case node.Text() != "" && (o.text == "" || o.text == hole || strings.ContainsRune("|>", rune(o.text[0]))):
		return 0
	case node.Text() != "" && fits(o.text, node.Text()):
		return same
	case node.Text() != "":
		return different
	case len(o.children) == 0:
		// The line holds a whole map or list in braces or brackets.
		for inner := range node.All() {
			if inner.Text() != "" && strings.Contains(o.text, inner.Text()) {
				score += same
			}
		}
		return score
	}
	for _, field := range node.Fields {
		_, own := bestFor(field.Value, field.Key, o.children)
		score += own
	}
	for _, item := range node.Items {
		_, own := bestFor(item, "", o.children)
		score += own
	}
	return score
}

// fits reports whether a text can come from a pattern with holes. It ignores the quotes and the space around both.
func fits(pattern, text string) bool {
	const around = " \t\n\"'"
	parts, text := strings.Split(strings.Trim(pattern, around), hole), strings.Trim(text, around)
	rest, ok := strings.CutPrefix(text, parts[0])
	if len(parts) == 1 {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		_, after, found := strings.Cut(rest, part)
		rest, ok = after, ok && found
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}

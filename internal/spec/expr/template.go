package expr

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/types"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Template is a text with ${{ }} expressions in it.
type Template struct {
	Exprs []*Expr
	// texts has the literal text before, between and after the expressions. It has one more entry than Exprs.
	texts []string
}

// ParseTemplate compiles the expressions in a text.
func ParseTemplate(text string) (Template, error) {
	var t Template
	for {
		before, rest, found := strings.Cut(text, "${{")
		t.texts = append(t.texts, before)
		if !found {
			return t, nil
		}
		e, length, err := compileUpToBraces(rest)
		if err != nil {
			return t, err
		}
		t.Exprs = append(t.Exprs, e)
		text = rest[length:]
	}
}

// TemplateRules returns rules that compile each ${{ }} in a file, and call check with it.
func TemplateRules(check func(*Expr, yamlfile.Pos) error) yamlfile.Rules {
	return yamlfile.Rules{Expression: func(text string, at yamlfile.Pos) error {
		template, err := ParseTemplate(text)
		if err != nil {
			return at.Errorf("%w", err)
		}
		for _, e := range template.Exprs {
			if err := check(e, at); err != nil {
				return err
			}
		}
		return nil
	}}
}

// compileUpToBraces tries each "}}" as the end of the expression, because CEL maps and strings can contain "}}" too.
func compileUpToBraces(text string) (*Expr, int, error) {
	const maxPairs = 50
	var firstErr error
	for end, tries := 0, 0; tries < maxPairs; end, tries = end+1, tries+1 {
		offset := strings.Index(text[end:], "}}")
		if offset < 0 {
			break
		}
		end += offset
		e, err := Compile(text[:end])
		if err == nil {
			return e, end + len("}}"), nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, 0, cmp.Or(firstErr, errors.New("${{ has no closing }}"))
}

// Eval returns the text with its expressions replaced. If the text is a single expression, the value keeps its type.
func (t Template) Eval(vars Vars) (any, error) {
	if len(t.Exprs) == 1 && t.texts[0] == "" && strings.Trim(t.texts[1], "\n") == "" {
		return t.Exprs[0].Eval(vars)
	}
	var result strings.Builder
	for i, e := range t.Exprs {
		value, err := e.Eval(vars)
		if err != nil {
			return nil, err
		}
		result.WriteString(t.texts[i])
		if err := checkSize(result.Len()); err != nil {
			return nil, fmt.Errorf("the text with %s: %w", e.Source, err)
		}
		switch v := value.(type) {
		case float64:
			result.WriteString(strconv.FormatFloat(v, 'f', -1, 64))
		case string, int64, bool:
			fmt.Fprint(&result, v)
		default:
			return nil, fmt.Errorf("%s gives a list, a map or null in the middle of a text; json() turns one into text", e.Source)
		}
	}
	return result.String() + t.texts[len(t.Exprs)], nil
}

// Render returns a copy of a document with its expressions replaced. A ${{ }} inside a result is not evaluated.
func Render(document any, vars Vars) (any, error) {
	return (&renderer{vars: vars}).render(document)
}

// renderer renders one document.
type renderer struct {
	vars Vars
	// size is the total size of the expressions' results so far.
	size int
}

func (r *renderer) render(document any) (any, error) {
	switch d := document.(type) {
	case string:
		return r.renderTemplate(d)
	case []any:
		list := make([]any, len(d))
		for i, item := range d {
			var err error
			list[i], err = r.render(item)
			if err != nil {
				return nil, err
			}
		}
		return list, nil
	case map[string]any:
		return r.renderMap(d)
	}
	return document, nil
}

func (r *renderer) renderTemplate(text string) (any, error) {
	t, err := ParseTemplate(text)
	if err != nil {
		return nil, err
	}
	value, err := t.Eval(r.vars)
	if err != nil || len(t.Exprs) == 0 {
		return value, err
	}
	r.size += sizeOf(types.DefaultTypeAdapter.NativeToValue(value), maxSize)
	if err := checkSize(r.size); err != nil {
		return nil, fmt.Errorf("the document with %s: %w", t.Exprs[0].Source, err)
	}
	return value, nil
}

func (r *renderer) renderMap(document map[string]any) (any, error) {
	result := make(map[string]any, len(document))
	for key, value := range document {
		name, err := r.renderText(key)
		if err != nil {
			return nil, err
		}
		if _, taken := result[name]; taken {
			return nil, fmt.Errorf("two keys of one map both become %q", name)
		}
		result[name], err = r.render(value)
		if err != nil {
			return nil, err
		}
	}
	return result, nil
}

// RenderText renders a template that must give text.
func RenderText(template string, vars Vars) (string, error) {
	return (&renderer{vars: vars}).renderText(template)
}

func (r *renderer) renderText(template string) (string, error) {
	value, err := r.renderTemplate(template)
	text, ok := value.(string)
	if err == nil && !ok {
		err = fmt.Errorf("%s gives %v where text belongs; string() converts it", template, value)
	}
	return text, err
}

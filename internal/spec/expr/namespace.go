package expr

import "regexp"

// CEL reserves the word "namespace", so the variable has another name inside it.
const namespaceVar = "__namespace__"

// namespaceWord also matches string literals and field selections, so that the word inside them is left alone.
var namespaceWord = regexp.MustCompile(`(?s)""".*?"""|'''.*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\.\??\s*\w+|\bnamespace\b`)

func escapeNamespace(source string) string {
	return namespaceWord.ReplaceAllStringFunc(source, func(found string) string {
		if found == "namespace" {
			return namespaceVar
		}
		return found
	})
}

// WithNamespace returns a copy in which the variable "namespace" is set.
func (v Vars) WithNamespace(name string) Vars { return v.With(namespaceVar, name) }

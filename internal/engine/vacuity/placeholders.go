package vacuity

import (
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// variablePattern matches one of the variables that a scenario's expressions can read.
const variablePattern = `(id|namespace|index|(?:with|case|values|params|images|saved|cluster)(?:\.\w+)+)`

// placeholderPattern matches a scenario variable that is written in shell, Make or Go template syntax, or correctly as ${{ }}.
var placeholderPattern = regexp.MustCompile(`(\$\{\{?|\$\(|\{\{)\s*` + variablePattern + `\s*(\}\}?|\))`)

// expressionMeantBy returns the expression that the author of a text probably meant, such as ${{ id }} for ${id}. It returns "" if there is none.
func expressionMeantBy(text string) string {
	for _, found := range placeholderPattern.FindAllStringSubmatch(text, -1) {
		opening, variable := found[1], found[2]
		// Allow for shell scripts, which may run the id command, or define their own variable called id, namespace or index.
		inScript := strings.Contains(text, variable+"=") || strings.Contains(text, "for "+variable+" ") ||
			strings.Contains(text, "read ") || found[0] == "$(id)" && strings.Contains(text, " ")
		if opening != "${{" && (!inScript || strings.Contains(variable, ".")) {
			return "${{ " + variable + " }}"
		}
	}
	return ""
}

// WarnAboutPlaceholders warns about a string in a step that looks like an expression, but is not replaced.
func WarnAboutPlaceholders(step *scenario.Step, warn Warn) {
	check := func(at yamlfile.Pos, document any) {
		for _, word := range match.WordsOf(document) {
			if meant := expressionMeantBy(word.Text); meant != "" {
				warn(at, "%s is not replaced; did you mean %s?", placeholderPattern.FindString(word.Text), meant)
			}
		}
	}
	if step.Given {
		return
	}
	for _, object := range slices.Concat(step.Objects, step.Aborts) {
		check(object.Pos, object.Body)
	}
	check(step.Pos, []any{step.With, step.NodeTemplate, step.Message, step.Pattern})
	for _, include := range step.Includes {
		check(step.Pos, include.With)
	}
	if step.CheckExpr == nil {
		return
	}
	for _, text := range step.CheckExpr.Quoted() {
		if found := placeholderPattern.FindStringSubmatch(text); found != nil {
			warn(step.Pos, "%s is not replaced inside a check; write %s, without quotes", found[0], found[2])
		}
	}
}

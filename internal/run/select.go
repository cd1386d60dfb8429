package run

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// Selection chooses scenarios by the rules of go test and e2e-framework. It reimplements those rules, because both tools decide only when a test starts,
// but a run must know what to install before a cluster starts. The zero value selects all scenarios.
type Selection struct {
	// Parent is the name of the test under which the scenarios run. If it is set, it is the first level of each name.
	Parent string
	// Run keeps the scenarios that match. As in go test, it has a regular expression for each level of the name.
	Run string
	// Skip drops the scenarios that match. It is written like Run.
	Skip string
	// Labels keeps the scenarios that have, for each key, one of the values.
	Labels map[string][]string
	// SkipLabels drops the scenarios that have, for any key, one of the values.
	SkipLabels map[string][]string
	// Name, if not nil, keeps the scenarios whose whole name it matches.
	Name *regexp.Regexp
	// SkipName, if not nil, drops the scenarios whose whole name it matches.
	SkipName *regexp.Regexp
}

func (s Selection) apply(runs []scenario.Run) ([]scenario.Run, error) {
	wanted, err := parsePattern(s.Run)
	if err != nil {
		return nil, err
	}
	unwanted, err := parsePattern(s.Skip)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(runs), func(r scenario.Run) bool {
		name, levels := r.FullName(), s.levels(r.FullName())
		return !wanted.matches(levels, true) || s.Skip != "" && unwanted.matches(levels, false) ||
			s.Name != nil && !s.Name.MatchString(name) || s.SkipName != nil && s.SkipName.MatchString(name) || !s.matchesLabels(r)
	}), nil
}

// levels splits a scenario's name as go test does.
func (s Selection) levels(name string) []string {
	return strings.Split(path.Join(s.Parent, testName(name)), "/")
}

// patternOf returns the value of Run that matches one name.
func (s Selection) patternOf(name string) string {
	levels := s.levels(name)
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	return strings.Join(levels, "/")
}

func (s Selection) matchesLabels(r scenario.Run) bool {
	has := func(key string, values []string) bool {
		value, ok := r.Labels[key]
		return ok && slices.Contains(values, value)
	}
	for key, values := range s.Labels {
		if !has(key, values) {
			return false
		}
	}
	for key, values := range s.SkipLabels {
		if has(key, values) {
			return false
		}
	}
	return true
}

// testName replaces the spaces in a name with underscores, as the testing package does.
func testName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return '_'
		}
		return r
	}, name)
}

// pattern is a list of alternatives. Each has one expression for each level of a test's name.
type pattern [][]*regexp.Regexp

func parsePattern(text string) (pattern, error) {
	p, start, inClass, depth := pattern{nil}, 0, false, 0
	for i := 0; i <= len(text); i++ {
		switch {
		case i == len(text) || !inClass && depth == 0 && (text[i] == '/' || text[i] == '|'):
			element, err := regexp.Compile(testName(text[start:i]))
			if err != nil {
				return nil, fmt.Errorf("the pattern %s: %w", text, err)
			}
			p[len(p)-1], start = append(p[len(p)-1], element), i+1
			if i < len(text) && text[i] == '|' {
				p = append(p, nil)
			}
		case text[i] == '\\' && i+1 < len(text):
			i++
		case text[i] == '[' || text[i] == ']':
			inClass = text[i] == '['
		case text[i] == '(' && !inClass:
			depth++
		case text[i] == ')' && !inClass:
			depth--
		}
	}
	return p, nil
}

// matches compares a name with the pattern level by level. If mayBeLonger is set, it ignores extra levels of the pattern, which select steps.
func (p pattern) matches(name []string, mayBeLonger bool) bool {
	return slices.ContainsFunc(p, func(levels []*regexp.Regexp) bool {
		shared := min(len(levels), len(name))
		return (mayBeLonger || shared == len(levels)) && slices.EqualFunc(levels[:shared], name[:shared], (*regexp.Regexp).MatchString)
	})
}

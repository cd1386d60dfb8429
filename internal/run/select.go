package run

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// The selection must be known before a cluster starts, while go test and e2e-framework
// decide only as each test begins. So their rules are applied here first.

// selectRuns returns the runs that -run, -skip and e2e-framework's filters let through.
func selectRuns(runs []scenario.Run, test, run, skip string, config *envconf.Config) ([]scenario.Run, error) {
	wanted, err := parsePattern(run)
	if err != nil {
		return nil, fmt.Errorf("-run: %w", err)
	}
	unwanted, err := parsePattern(skip)
	if err != nil {
		return nil, fmt.Errorf("-skip: %w", err)
	}
	return slices.DeleteFunc(slices.Clone(runs), func(r scenario.Run) bool {
		name := strings.Split(path.Join(test, testName(r.FullName())), "/")
		return run != "" && !wanted.matches(name, true) || skip != "" && unwanted.matches(name, false) || !passesFramework(r, config)
	}), nil
}

func passesFramework(r scenario.Run, config *envconf.Config) bool {
	if only := config.FeatureRegex(); only != nil && !only.MatchString(r.FullName()) {
		return false
	}
	if skip := config.SkipFeatureRegex(); skip != nil && skip.MatchString(r.FullName()) {
		return false
	}
	has := func(key string, values []string) bool {
		value, ok := r.Labels[key]
		return ok && slices.Contains(values, value)
	}
	for key, values := range config.Labels() {
		if !has(key, values) {
			return false
		}
	}
	for key, values := range config.SkipLabels() {
		if has(key, values) {
			return false
		}
	}
	return true
}

// testName is a name as the testing package spells it.
func testName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return '_'
		}
		return r
	}, name)
}

// pattern is alternatives, each with one expression for each level of a test's name.
type pattern [][]*regexp.Regexp

func parsePattern(text string) (pattern, error) {
	p, start, inClass, depth := pattern{nil}, 0, false, 0
	for i := 0; i <= len(text); i++ {
		switch {
		case i == len(text) || !inClass && depth == 0 && (text[i] == '/' || text[i] == '|'):
			element, err := regexp.Compile(testName(text[start:i]))
			if err != nil {
				return nil, err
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

// matches may let a pattern be longer than the name, since it then names steps of that scenario.
func (p pattern) matches(name []string, mayBeLonger bool) bool {
	return slices.ContainsFunc(p, func(levels []*regexp.Regexp) bool {
		shared := min(len(levels), len(name))
		return (mayBeLonger || shared == len(levels)) && slices.EqualFunc(levels[:shared], name[:shared], (*regexp.Regexp).MatchString)
	})
}

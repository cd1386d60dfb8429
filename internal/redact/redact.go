// Package redact keeps the secrets of a run out of its messages, reports and evidence.
package redact

import (
	"cmp"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Hidden takes the place of a secret.
const Hidden = "[hidden]"

// Secrets is a set of texts that must not be shown. The zero value is an empty set. It is safe for concurrent use.
type Secrets struct {
	mu sync.RWMutex
	// spellings has each secret in all the forms in which it is looked for.
	spellings map[string]bool
	// exempt has the texts inside which no secret is looked for.
	exempt []string
}

// Add hides a text and each of its lines, because YAML and JSON split a long text into lines.
// It ignores very short texts, booleans, and common lines such as "kind: Config", because replacing them everywhere would reveal what they are.
func (s *Secrets) Add(secret string) {
	const shortest, shortestLine, shortestField = 4, 8, 16
	trimmed := strings.TrimSpace(secret)
	if len(trimmed) < shortest || trimmed == "true" || trimmed == "false" {
		return
	}
	all := slices.Concat(quotedForms(trimmed), base64Forms(trimmed), base64Forms(secret))
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if len(line) >= shortestField || len(line) >= shortestLine && !strings.Contains(line, ":") {
			all = append(all, quotedForms(line)...)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spellings == nil {
		s.spellings = map[string]bool{}
	}
	for _, spelling := range all {
		s.spellings[spelling] = true
	}
}

// Exempt marks a text that holds no secret, so that it is never redacted. Otherwise a Secret with the value "test" would break "go test".
func (s *Secrets) Exempt(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if text != "" && !slices.Contains(s.exempt, text) {
		s.exempt = append(s.exempt, text)
	}
}

// urlPassword matches a URL up to its host. Its group is the password.
var urlPassword = regexp.MustCompile(`://[^\s/:@"]*:([^\s/"]+)@`)

// AddURLPasswords hides the password of each URL in a text, even where the password later appears without the URL.
func (s *Secrets) AddURLPasswords(text string) {
	for _, match := range urlPassword.FindAllStringSubmatch(text, -1) {
		s.Add(match[1])
	}
}

// Redact replaces each secret in a text, and the password of any URL. A second call changes nothing.
func (s *Secrets) Redact(text string) string {
	var result strings.Builder
	done := 0
	for _, found := range s.find(text) {
		// Replace overlapping secrets with a single marker, so that no part of either is left.
		if found.start >= done {
			result.WriteString(text[done:found.start])
			result.WriteString(Hidden)
		}
		done = max(done, found.end)
	}
	return result.String() + text[done:]
}

// span is a part of a text.
type span struct{ start, end int }

// find returns the places of the secrets in a text, in order.
func (s *Secrets) find(text string) (found []span) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for spelling := range s.spellings {
		found = append(found, occurrences(text, spelling)...)
	}
	for _, match := range urlPassword.FindAllStringSubmatchIndex(text, -1) {
		found = append(found, span{match[2], match[3]})
	}
	if len(found) == 0 {
		return nil
	}
	exempt := occurrences(text, Hidden)
	for _, each := range s.exempt {
		exempt = append(exempt, occurrences(text, each)...)
	}
	found = slices.DeleteFunc(found, func(secret span) bool {
		return slices.ContainsFunc(exempt, func(around span) bool { return around.start <= secret.start && secret.end <= around.end })
	})
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return found
}

func occurrences(text, part string) (found []span) {
	for from := 0; ; from++ {
		i := strings.Index(text[from:], part)
		if i < 0 {
			return found
		}
		from += i
		found = append(found, span{from, from + len(part)})
	}
}

// Writer returns a writer that redacts each write. A secret that is split over two writes is not found.
func (s *Secrets) Writer(out io.Writer) io.Writer { return writer{secrets: s, out: out} }

type writer struct {
	secrets *Secrets
	out     io.Writer
}

func (w writer) Write(data []byte) (int, error) {
	if _, err := io.WriteString(w.out, w.secrets.Redact(string(data))); err != nil {
		return 0, err
	}
	return len(data), nil
}

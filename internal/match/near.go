package match

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// tokenPattern splits a name into its words and numbers.
var tokenPattern = regexp.MustCompile(`\p{Lu}?\p{Ll}+|\p{Lu}+|\pL+|\pN+`)

// Nearest returns the first candidate that the word may be a misspelling of.
//
// A misspelling differs in letter case or punctuation, or by one typo inside one of its words.
// Names that probably differ on purpose do not count: job-1 and job-2, job-a and job-b, job and job-b, or cpu and gpu.
func Nearest(word string, candidates []string) (_ string, found bool) {
	tokens := tokensOf(word)
	for _, candidate := range candidates {
		if candidate != word && isNear(tokens, tokensOf(candidate)) {
			return candidate, true
		}
	}
	return "", false
}

// NearestPart is Nearest for a substring search. It returns the part of a text that was probably meant.
func NearestPart(word string, texts []string) (_ string, found bool) {
	own := tokenPattern.FindAllStringIndex(word, -1)
	if len(own) == 0 {
		return "", false
	}
	word = word[own[0][0]:own[len(own)-1][1]]
	var parts []string
	for _, text := range texts {
		spans := tokenPattern.FindAllStringIndex(text, -1)
		for first := range len(spans) - len(own) + 1 {
			parts = append(parts, text[spans[first][0]:spans[first+len(own)-1][1]])
		}
	}
	if slices.Contains(parts, word) {
		return "", false
	}
	return Nearest(word, parts)
}

func tokensOf(text string) []string {
	tokens := tokenPattern.FindAllString(text, -1)
	for i, token := range tokens {
		tokens[i] = strings.ToLower(token)
	}
	return tokens
}

func isNear(a, b []string) bool {
	if len(a) == 0 || !slices.Equal(numbersIn(a), numbersIn(b)) {
		return false
	}
	if strings.Join(a, "") == strings.Join(b, "") {
		return true
	}
	a, b, _ = trimCommon(a, b)
	return len(a) == 1 && len(b) == 1 && differByOneTypo([]rune(a[0]), []rune(b[0]))
}

func numbersIn(tokens []string) []string {
	return slices.DeleteFunc(slices.Clone(tokens), func(token string) bool { return !strings.ContainsFunc(token, unicode.IsNumber) })
}

// differByOneTypo reports whether two words differ by one missing, wrong or swapped letter.
func differByOneTypo(a, b []rune) bool {
	// Short words have stricter rules, because changing one letter of a short word often gives another real word.
	const shortest, shortestForFirstLetter = 3, 5
	longer := max(len(a), len(b))
	restA, restB, at := trimCommon(a, b)
	switch {
	case longer < shortest:
		return false
	case len(restA)+len(restB) == 1:
		return at > 0 || longer >= shortestForFirstLetter
	case len(restA) == 1 && len(restB) == 1:
		// A different first or last letter is usually intended, as in fast and last, or borrower and borrowed.
		return longer > shortest && at > 0 && at < longer-1
	}
	return len(restA) == 2 && len(restB) == 2 && restA[0] == restB[1] && restA[1] == restB[0]
}

// trimCommon removes the common prefix and suffix. It also returns the length of the prefix.
func trimCommon[T comparable](a, b []T) (restA, restB []T, prefix int) {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
		prefix++
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return a, b, prefix
}

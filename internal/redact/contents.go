package redact

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

var yamlOrJSON = regexp.MustCompile(`\n|^\s*\{\s*("|$)|\b(apiVersion|clusters|users|token)"?:(\s|$)`)

// LooksLikeContents reports whether a text that should be a path is more likely the contents of a file, as they are or in base64.
// CI systems hand out a kubeconfig in that form, so such a text must never be printed.
func LooksLikeContents(path string) bool {
	const longestName, longestPath, shortestBase64 = 128, 1024, 60
	decoded, err := base64.StdEncoding.DecodeString(path)
	isLong := func(name string) bool { return len(name) > longestName }
	return yamlOrJSON.MatchString(path) || len(path) > longestPath || slices.ContainsFunc(strings.FieldsFunc(path, isSeparator), isLong) ||
		err == nil && len(path) >= shortestBase64 && (utf8.Valid(decoded) || strings.HasPrefix(string(decoded), gzipMagic))
}

const gzipMagic = "\x1f\x8b"

func isSeparator(r rune) bool { return r == '/' || r == '\\' }

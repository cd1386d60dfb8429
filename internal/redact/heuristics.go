package redact

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	credentialName = regexp.MustCompile(`(?i)(password|passwd|passphrase|pwd|secret|token|credentials?|authorization|(api|access|secret|private|license|account)[-_]?key)$` +
		`|(?-i:(^|[-_.])(?i:pass|pw|pin|auth|creds)|[a-z](Pass|Pw|Pin|Auth|Creds))$`)
	// amount matches a number, a duration or a quantity. It limits the digits, because a longer number may be an account number or a key.
	amount = regexp.MustCompile(`^-?(\d{1,7}(\.\d{1,9})?(e-?\d{1,2}|[a-zA-Z]i?|ms)?)(\d{1,2}[ms]){0,2}$`)
	// plainName matches simple names such as team-a, batch/job, Never or a100.
	plainName = regexp.MustCompile(`^(([A-Z]|\d)?[a-z]{1,12}|[a-z0-9]{1,4})([-./](\d?[a-z]{1,12}|[a-z0-9]{1,4}))*/?$`)
)

// IsCredentialName reports whether a key's name says that its value is a credential, as token and dbPassword do.
func IsCredentialName(key string) bool { return credentialName.MatchString(key) }

// IsOrdinary reports whether a value is an amount or a short name of plain words. No generated token looks like that.
// Hiding such a word everywhere would garble messages, and would reveal which word it is.
func IsOrdinary(value string) bool {
	const longestName = 24
	return value == "" || amount.MatchString(value) || len(value) <= longestName && plainName.MatchString(value)
}

var yamlOrJSON = regexp.MustCompile(`\n|^\s*\{\s*("|$)|\b(apiVersion|clusters|users|token)"?:(\s|$)`)

// LooksLikeContents reports whether a text that should be a path is more likely the contents of a file, either plain or in base64.
// CI systems often provide a kubeconfig that way, so such a text must never be printed.
func LooksLikeContents(path string) bool {
	const longestName, longestPath, shortestBase64 = 128, 1024, 60
	decoded, err := base64.StdEncoding.DecodeString(path)
	isLong := func(name string) bool { return len(name) > longestName }
	return yamlOrJSON.MatchString(path) || len(path) > longestPath || slices.ContainsFunc(strings.FieldsFunc(path, isSeparator), isLong) ||
		err == nil && len(path) >= shortestBase64 && (utf8.Valid(decoded) || strings.HasPrefix(string(decoded), gzipMagic))
}

const gzipMagic = "\x1f\x8b"

func isSeparator(r rune) bool { return r == '/' || r == '\\' }

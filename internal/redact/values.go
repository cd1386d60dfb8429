package redact

import "regexp"

var (
	credentialName = regexp.MustCompile(`(?i)(password|passwd|passphrase|pwd|secret|token|credentials?|authorization|(api|access|secret|private|license|account)[-_]?key)$` +
		`|(?-i:(^|[-_.])(?i:pass|pw|pin|auth|creds)|[a-z](Pass|Pw|Pin|Auth|Creds))$`)
	// amount is a number, a duration or a quantity. A longer number may be an account or a key.
	amount = regexp.MustCompile(`^-?(\d{1,7}(\.\d{1,9})?(e-?\d{1,2}|[a-zA-Z]i?|ms)?)(\d{1,2}[ms]){0,2}$`)
	// plainName is words such as team-a, batch/job, Never or a100.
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

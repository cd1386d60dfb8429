package redact

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
)

var jsonEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`, "\r", `\r`)

// quotedForms returns a text unchanged, and as it is escaped in JSON, Go, YAML, a shell and a URL.
func quotedForms(text string) (forms []string) {
	data, _ := json.Marshal(text)
	unquote := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	for _, form := range []string{text, jsonEscaper.Replace(text), unquote(string(data)), unquote(strconv.Quote(text))} {
		// A message may quote a field that holds JSON, and so escape the text twice.
		forms = append(forms, form, jsonEscaper.Replace(form))
	}
	for _, apostrophe := range []string{`''`, `'"'"'`, `'\''`} {
		forms = append(forms, strings.ReplaceAll(text, "'", apostrophe))
	}
	query := url.QueryEscape(text)
	forms = append(forms, query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(text), (&url.URL{Path: text}).EscapedPath(), url.User(text).String())
	if decoded, err := url.PathUnescape(text); err == nil && len(decoded) > len(text)/2 {
		forms = append(forms, decoded)
	}
	return forms
}

// base64Forms returns a text in base64, both alone and as a part of a longer text, such as USER:PASSWORD.
func base64Forms(text string) (forms []string) {
	// A shorter part would match by chance.
	const shortestPart = 7
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		whole := encoding.EncodeToString([]byte(text))
		forms = append(forms, whole, strings.TrimRight(whole, "="))
		// In a longer text, this one may start at any byte of a 3-byte base64 group. Drop the characters at both ends, which depend on the adjacent bytes.
		for offset := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, offset), text...))
			if part := encoded[(offset*8+5)/6 : (offset+len(text))*8/6]; len(part) >= shortestPart {
				forms = append(forms, part)
			}
		}
	}
	return forms
}

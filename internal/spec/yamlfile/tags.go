package yamlfile

import (
	"bytes"
	"regexp"
	"unicode/utf8"
)

const tagAdvice = "a value that begins with ! reads as a YAML tag; put quotes around it"

var (
	tagStart  = regexp.MustCompile(`(&\S+[ \t]+)?!+`)
	tagInLine = regexp.MustCompile(`[-:,\[] +![^!=]`)
)

type place struct{ line, column int }

// tagPlaces finds the positions in the source at which a node would have a tag other than YAML's own "!!" ones.
// The parsed tree cannot show this: the parser silently drops a lone "!", which would invert a CEL check.
func tagPlaces(data []byte) map[place]bool {
	places := map[place]bool{}
	number := 0
	for line := range bytes.Lines(bytes.TrimPrefix(data, []byte("\ufeff"))) {
		number++
		if !bytes.ContainsRune(line, '!') {
			continue
		}
		column, counted := 1, 0
		for _, found := range tagStart.FindAllIndex(line, -1) {
			column += utf8.RuneCount(line[counted:found[0]])
			counted = found[0]
			places[place{number, column}] = !bytes.HasSuffix(line[:found[1]], []byte("!!"))
		}
	}
	return places
}

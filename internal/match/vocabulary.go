package match

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// maxWordLength is the maximum length of a label key. Longer strings are not recorded, because they are documents that no check would quote.
const maxWordLength = 317

// Vocabulary records the keys and strings that have occurred in some objects, by path. The zero value is empty.
type Vocabulary struct {
	texts sets.Set[string]
	// hasNumbers is set if a number has occurred here.
	hasNumbers bool
	fields     map[string]*Vocabulary
	items      *Vocabulary
}

// Add records the keys and strings of an object, or of a part of one.
func (v *Vocabulary) Add(value any) {
	switch value := value.(type) {
	case string:
		if v.texts == nil {
			v.texts = sets.New[string]()
		}
		if len(value) <= maxWordLength {
			v.texts.Insert(value)
		}
	case int64, float64:
		v.hasNumbers = true
	case []any:
		if v.items == nil {
			v.items = &Vocabulary{}
		}
		for _, item := range value {
			v.items.Add(item)
		}
	case map[string]any:
		for key, field := range value {
			// Skip managedFields, which is large, and resourceVersion, which differs in every change. No check quotes either of them.
			if key != "managedFields" && key != "resourceVersion" {
				v.field(key).Add(field)
			}
		}
	}
}

func (v *Vocabulary) field(key string) *Vocabulary {
	if v.fields == nil {
		v.fields = map[string]*Vocabulary{}
	}
	if v.fields[key] == nil {
		v.fields[key] = &Vocabulary{}
	}
	return v.fields[key]
}

// Words returns the strings that have occurred at a path, sorted. If the path ends with Each, they are the keys of a map.
func (v *Vocabulary) Words(path []string) []string {
	words := sets.New[string]()
	for _, place := range v.at(path) {
		maps.Copy(words, place.texts)
	}
	return sets.List(words)
}

// Type returns "string" or "number" if all values at a path have had that type. Otherwise it returns "".
func (v *Vocabulary) Type(path []string) string {
	places := v.at(path)
	texts := slices.ContainsFunc(places, func(place *Vocabulary) bool { return place.texts != nil })
	numbers := slices.ContainsFunc(places, func(place *Vocabulary) bool { return place.hasNumbers })
	switch {
	case texts && !numbers:
		return "string"
	case numbers && !texts:
		return "number"
	}
	return ""
}

func (v *Vocabulary) at(path []string) (places []*Vocabulary) {
	switch {
	case v == nil:
		return nil
	case len(path) == 0:
		return []*Vocabulary{v}
	case path[0] == Each && v.fields != nil:
		return (&Vocabulary{texts: sets.KeySet(v.fields)}).at(path[1:])
	case path[0] != Each && path[0] != Item:
		return v.fields[path[0]].at(path[1:])
	}
	for _, field := range v.fields {
		places = append(places, field.at(path[1:])...)
	}
	return append(places, v.items.at(path[1:])...)
}

// Word is a key or a string value in a document.
type Word struct {
	// Path is the path of the value. For a key, it is the path of the map followed by Each.
	Path []string
	Text string
	// Absent is set for a key whose value is null.
	Absent bool
}

// WordsOf lists the keys and strings of a document. Each key comes before its contents.
func WordsOf(document any) []Word { return wordsOf(document, nil) }

func wordsOf(value any, path []string) (words []Word) {
	under := func(key string) []string { return append(slices.Clone(path), key) }
	switch value := value.(type) {
	case string:
		return []Word{{Path: path, Text: value}}
	case []any:
		for _, item := range value {
			words = append(words, wordsOf(item, under(Item))...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			words = append(words, Word{Path: under(Each), Text: key, Absent: value[key] == nil})
			words = append(words, wordsOf(value[key], under(key))...)
		}
	}
	return words
}

// IsWord reports whether a Vocabulary would keep the text.
func IsWord(text string) bool { return text != "" && len(text) <= maxWordLength }

package expr

import (
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/match"
)

// maxSources limits the length of an origin, which could otherwise double with each binding.
const maxSources = 64

// anyKey is the wrapper for the values of a map whose keys are computed.
const anyKey = "{}"

// origin lists the fields and constants that a value may come from. It is empty for a computed value.
type origin []source

// source is a field or a constant, which the expression may have wrapped in lists and maps.
type source struct {
	field    *Reference
	constant constant
	// wrappers lists those lists and maps, innermost first: match.Item for a list, and the key or anyKey for a map.
	wrappers []string
}

func merge(origins ...origin) origin {
	merged := slices.Concat(origins...)
	return merged[:min(len(merged), maxSources)]
}

// wrap returns the origin of a list or map that holds the value.
func (o origin) wrap(wrapper string) (wrapped origin) {
	for _, s := range o {
		s.wrappers = append(slices.Clone(s.wrappers), wrapper)
		wrapped = append(wrapped, s)
	}
	return wrapped
}

// step selects a key, match.Item or match.Each in the value. It returns the origin of the result, and the fields that the selection reads.
func (o origin) step(key string) (found origin, read []Reference) {
	for _, s := range o {
		switch last := len(s.wrappers) - 1; {
		case last >= 0:
			if !unwraps(key, s.wrappers[last]) {
				continue
			}
			s.wrappers = s.wrappers[:last]
		case s.field != nil:
			s.field = &Reference{Root: s.field.Root, Kind: s.field.Kind, Path: append(slices.Clone(s.field.Path), key)}
			read = append(read, *s.field)
		case !s.constant.spread && (key == match.Item || key == match.Each):
			s.constant.spread = true
		default:
			continue
		}
		found = append(found, s)
	}
	return found, read
}

func unwraps(key, wrapper string) bool {
	switch key {
	case match.Item:
		return true
	case match.Each:
		// A loop over a map gives its keys, not its values.
		return wrapper == match.Item
	}
	return wrapper == key || wrapper == anyKey
}

// at returns the origin of the value at a path. Unlike step, it does not return the fields that are read.
func (o origin) at(path ...string) origin {
	for _, key := range path {
		o, _ = o.step(key)
	}
	return o
}

// objectFields returns the sources that are fields of cluster objects, and are not wrapped.
func (o origin) objectFields() (fields []Reference) {
	for _, s := range o {
		if s.field != nil && len(s.wrappers) == 0 && holdsObjects(s.field.Root) {
			fields = append(fields, *s.field)
		}
	}
	return fields
}

// constants returns the sources that are constants, and are not wrapped.
func (o origin) constants() (constants []constant) {
	for _, s := range o {
		if s.field == nil && len(s.wrappers) == 0 {
			constants = append(constants, s.constant)
		}
	}
	return constants
}

func holdsObjects(variable string) bool {
	return variable == "self" || variable == "saved" || variable == ObjectsVar
}

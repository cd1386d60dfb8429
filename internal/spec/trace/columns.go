package trace

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// The fields of a table, besides the resources.
const (
	nameField         = "name"
	namespaceField    = "namespace"
	queueField        = "queue"
	submittedField    = "submitted"
	startedField      = "started"
	finishedField     = "finished"
	durationField     = "duration"
	podsField         = "pods"
	priorityField     = "priority"
	nodeSelectorField = "node_selector"
	topologyField     = "topology"
	// uidField is written by the recorder, which uses it to recognize its own rows. A replay does not read it.
	uidField = "uid"
)

var fields = []string{
	nameField, namespaceField, queueField, submittedField, startedField, finishedField, durationField, podsField, priorityField,
	"cpu", "memory", string(GPU), nodeSelectorField, topologyField, uidField,
}

// isResource reports whether a field is one of each pod's requests.
func isResource(field string) bool {
	if domain, _, hasDomain := strings.Cut(field, "/"); hasDomain {
		return strings.Contains(domain, ".") && len(validation.IsQualifiedName(field)) == 0
	}
	return field == "cpu" || field == string(GPU) || capacity.IsBytes(corev1.ResourceName(field))
}

// Columns maps fields to the headers that a file has for them.
type Columns map[string]string

// ParseColumns parses the values of --column, each of which is FIELD=HEADER.
func ParseColumns(values []string) (Columns, error) {
	columns := Columns{}
	for _, value := range values {
		left, header, hasHeader := strings.Cut(value, "=")
		field := fieldNamed(left)
		switch _, isRepeated := columns[field]; {
		case !hasHeader:
			return nil, fmt.Errorf("--column %s: want FIELD=HEADER, as in submitted=submit_time", value)
		case field == "" && fieldNamed(header) != "":
			return nil, fmt.Errorf("--column %s: the field comes first, as in %s=%s", value, fieldNamed(header), left)
		case field == "":
			return nil, fmt.Errorf("--column %s: there is no field %q; %s", value, left, yamlfile.Suggest(left, fields))
		case isRepeated:
			return nil, fmt.Errorf("--column %s: the field %s is given twice", value, field)
		}
		columns[field] = strings.TrimSpace(header)
	}
	return columns, nil
}

// leavesOut reports whether the user has asked not to read a field.
func (c Columns) leavesOut(field string) bool {
	header, isGiven := c[field]
	return isGiven && header == ""
}

// leaveOutOf removes from a shape what the user has asked not to read. It is for the formats in which one value holds several fields.
func (c Columns) leaveOutOf(shape Shape) Shape {
	maps.DeleteFunc(shape.Requests, func(name corev1.ResourceName, _ int64) bool { return c.leavesOut(string(name)) })
	if c.leavesOut(priorityField) {
		shape.Priority = ""
	}
	if c.leavesOut(nodeSelectorField) {
		shape.NodeSelector = nil
	}
	if c.leavesOut(topologyField) {
		shape.Topology = ""
	}
	return shape
}

func (c Columns) checkUsed(used map[string]bool) error {
	for _, field := range slices.Sorted(maps.Keys(c)) {
		if c[field] != "" && !used[field] {
			return fmt.Errorf("--column %s=%s: no table has that column", field, c[field])
		}
	}
	return nil
}

// fieldFor returns the field that the user has mapped to a header, or "".
func (c Columns) fieldFor(header string) string {
	for _, field := range slices.Sorted(maps.Keys(c)) {
		if c[field] != "" && plain(c[field]) == plain(header) {
			return field
		}
	}
	return ""
}

var withoutGaps = strings.NewReplacer(" ", "", "_", "", "-", "")

// plain returns a header without the differences that do not matter: letter case, and the gaps between its words.
func plain(header string) string {
	return withoutGaps.Replace(strings.ToLower(norm.NFKC.String(strings.TrimSpace(header))))
}

// fieldNamed returns the field that has this name, or "".
func fieldNamed(header string) string {
	key := plain(header)
	for _, field := range slices.Concat(fields, []string{string(corev1.ResourceEphemeralStorage)}) {
		if key == plain(field) || key == field+"s" && isResource(field) {
			return field
		}
	}
	name := strings.TrimSpace(header)
	if domain, rest, hasDomain := strings.Cut(name, "/"); hasDomain {
		name = strings.ToLower(domain) + "/" + rest
	} else if size, isPages := strings.CutPrefix(strings.ToLower(name), corev1.ResourceHugePagesPrefix); isPages {
		name = corev1.ResourceHugePagesPrefix + strings.ReplaceAll(strings.ToUpper(size), "I", "i")
	}
	if isResource(name) {
		return name
	}
	return ""
}

// unitInHeader matches a header that ends in a word, as "memory (GiB)", "duration_seconds" and "durationMs" do.
var unitInHeader = regexp.MustCompile(`^(.+?)(?:\s*[(\[]\s*(\pL+)\s*[)\]]|[ _-](\pL+))$|^(.+?[a-z])([A-Z][a-z]+|[KMGT]i?B)$`)

// cutUnit splits a header into a name and a possible unit. The unit is empty if the header has only one word.
func cutUnit(header string) (name, unit string) {
	if match := unitInHeader.FindStringSubmatch(strings.TrimSpace(header)); match != nil {
		return match[1] + match[4], match[2] + match[3] + match[5]
	}
	return header, ""
}

// isUnitOf reports whether the values of a field can be in a unit.
func isUnitOf(field, unit string) bool {
	switch {
	case slices.Contains([]string{submittedField, startedField, finishedField}, field):
		return timeUnits[strings.ToLower(unit)] > 0 || strings.EqualFold(unit, "UTC")
	case field == durationField:
		return timeUnits[strings.ToLower(unit)] > 0
	case isResource(field):
		_, isKnown := unitOf(corev1.ResourceName(field), unit)
		return isKnown && unit != ""
	}
	return false
}

// lookalikes match the headers that probably mean an optional field. To skip such a column would give waits that look right and are not.
var lookalikes = map[string]*regexp.Regexp{
	string(GPU):   regexp.MustCompile("gpu|accelerator"),
	"cpu":         lookalike("v?cpus?|cores|cpucores"),
	"memory":      lookalike("mem|memory|ram"),
	podsField:     lookalike("pods?|nodes|replicas|workers|instances|tasks|parallelism|nodenum|nodecount"),
	priorityField: lookalike("prio|priority|priorityclass(name)?"),
}

func lookalike(words string) *regexp.Regexp {
	const filler = `(#|n|no|num|number|of|count|req|requests?|requested|plan|alloc|allocated|total|limits?|per|pod|node|worker|task|replica|[kmgt]i?b|[()/.])*`
	return regexp.MustCompile("^" + filler + "(" + words + ")" + filler + "$")
}

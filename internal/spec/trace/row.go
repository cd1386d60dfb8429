package trace

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// row reads the cells of one row. Its methods keep the first error, and return zero values for a bad or empty cell.
type row struct {
	*table
	at    yamlfile.Pos
	cells []string
	err   error
}

func (r *row) text(field string) string {
	// kubectl's custom columns have <none> for a missing value.
	if column, isPresent := r.columns[field]; isPresent && r.cells[column.index] != "<none>" {
		return r.cells[column.index]
	}
	return ""
}

// check records an error in the cell of a field.
func (r *row) check(field string, err error) {
	if err != nil && r.err == nil {
		r.err = r.at.Errorf("%s is %.60q: %v", r.columns[field].header, r.text(field), err)
	}
}

func (r *row) require(field string) {
	if r.text(field) == "" && r.err == nil {
		r.err = r.at.Errorf("%s is empty; each row below the header must be a job", r.columns[field].header)
	}
}

// name returns a cell that is free text. It is a copy, so that it does not keep the whole row in memory.
func (r *row) name(field string) string {
	const maxLength = 1000
	text := r.text(field)
	if !utf8.ValidString(text) {
		r.check(field, errors.New("this is not UTF-8; save the file in that encoding"))
	} else if len(text) > maxLength {
		r.check(field, errors.New("it is longer than the limit of 1000 bytes"))
	}
	return strings.Clone(norm.NFC.String(text))
}

// sharedName is like name, for a text that many rows have.
func (r *row) sharedName(field string) string {
	name, isKnown := r.names[r.text(field)]
	if !isKnown {
		name = r.name(field)
		r.names[strings.Clone(r.text(field))] = name
	}
	return name
}

func (r *row) time(field string) time.Time {
	text := r.text(field)
	if text == "" {
		return time.Time{}
	}
	moment, hasZone, err := r.times.parse(text, r.columns[field].unit, &r.numbers)
	r.check(field, err)
	if hasZone && r.withZone.File == "" {
		r.withZone = r.at
	} else if !hasZone && r.withoutZone.File == "" {
		r.withoutZone = r.at
	}
	return moment.UTC()
}

func (r *row) addJob() error {
	r.require(submittedField)
	job := Job{At: r.at, Name: r.name(nameField), Namespace: r.sharedName(namespaceField), Queue: r.sharedName(queueField)}
	r.require(nameField)
	job.Submitted, job.Started = r.time(submittedField), r.time(startedField)
	if job.Started.Before(job.Submitted) && !job.Started.IsZero() {
		r.check(startedField, errors.New("that is before the job was submitted"))
	}
	switch {
	case r.text(durationField) != "":
		var err error
		job.Duration, err = parseDuration(r.text(durationField), r.columns[durationField].unit, &r.numbers)
		r.check(durationField, err)
	case r.text(finishedField) != "" && !job.Started.IsZero():
		job.Duration = r.time(finishedField).Sub(job.Started)
	case r.has(durationField):
		r.require(durationField)
	case job.Started.IsZero() && r.err == nil:
		return r.add(entry{Job: Job{At: job.At, Name: job.Name, Namespace: job.Namespace, Submitted: job.Submitted, Shape: &Shape{Pods: 1}}, progress: notStarted})
	default:
		r.check(finishedField, errors.New("the job has started, and its duration is not known"))
	}
	if job.Shape = r.shape(); r.err != nil {
		return r.err
	}
	return r.add(entry{Job: job, progress: ended})
}

func (r *row) shape() *Shape {
	texts := []string{r.text(podsField), r.text(priorityField), r.text(nodeSelectorField), r.text(topologyField)}
	for _, field := range r.resources {
		texts = append(texts, r.text(field))
	}
	key := strings.Join(texts, "\n")
	if r.knownShapes[key] == nil {
		r.knownShapes[key] = r.shapes.intern(Shape{Pods: r.pods(), Requests: r.requests(), Priority: r.priority(), NodeSelector: r.nodeSelector(), Topology: r.topology()})
	}
	return r.knownShapes[key]
}

func (r *row) pods() int64 {
	if r.text(podsField) == "" {
		return 1
	}
	count, err := r.numbers.parseInteger(r.text(podsField))
	r.check(podsField, err)
	return count
}

func (r *row) requests() capacity.Amounts {
	requests := capacity.Amounts{}
	for _, field := range r.resources {
		if text := r.text(field); text != "" {
			var err error
			requests[corev1.ResourceName(field)], err = parseAmount(corev1.ResourceName(field), text, r.columns[field].unit, &r.numbers)
			r.check(field, err)
		}
	}
	return requests
}

func (r *row) priority() string {
	text := strings.ToLower(r.text(priorityField))
	number, err := r.numbers.parseInteger(text)
	switch {
	case text == "" || errors.Is(err, errNoNumber) && len(validation.IsDNS1123Subdomain(text)) == 0:
		return text
	case errors.Is(err, errNoNumber):
		err = errors.New("want an integer, or the name of a priority class")
	case number < math.MinInt32 || number > math.MaxInt32:
		err = errors.New("a priority must fit into 32 bits")
	}
	r.check(priorityField, err)
	return strconv.FormatInt(number, 10)
}

func (r *row) nodeSelector() labels.Set {
	selector, err := labels.ConvertSelectorToLabelsMap(strings.Clone(r.text(nodeSelectorField)))
	if err != nil {
		r.check(nodeSelectorField, errors.New("want labels, as in zone=a,gpu=h100"))
	}
	return selector
}

func (r *row) topology() string {
	text := r.text(topologyField)
	if text != "" && len(validation.IsQualifiedName(text)) > 0 {
		r.check(topologyField, errors.New("want the node label of a topology's level, such as kubernetes.io/hostname"))
	}
	return text
}

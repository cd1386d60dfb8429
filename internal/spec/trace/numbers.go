package trace

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// numberFormat knows whether a file has a decimal point or a decimal comma. The other mark then separates thousands.
type numberFormat struct {
	// commaSeparated decides for the decimal point, if no number in the file shows the mark.
	commaSeparated bool
	// sawPoint and sawComma are set once a number has shown that mark to be the decimal one.
	sawPoint, sawComma bool
}

var (
	errNoNumber = errors.New("want a number")
	// numberAndUnit splits a value such as "1,234.5 GiB".
	numberAndUnit = regexp.MustCompile(`^([-+]?[\d.,]*\d(?:[ '’]\d{3})*(?:[.,]\d+)?(?:[eE][-+]?\d+)?) *(\pL*)$`)
	// withPoint and withComma match the numbers that are valid with each decimal mark.
	withPoint = regexp.MustCompile(`^[-+]?(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?([eE][-+]?\d+)?$`)
	withComma = regexp.MustCompile(`^[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?$`)

	withoutSpaces = strings.NewReplacer(" ", "", "'", "", "’", "")
)

// usualForm replaces full-width digits, typographic minus signs and no-break spaces by the usual characters.
func usualForm(text string) string { return strings.ReplaceAll(norm.NFKC.String(text), "−", "-") }

func splitNumber(text string) (number, unit string, isNumber bool) {
	if strings.Trim(text, "0123456789") == "" {
		return text, "", text != ""
	}
	match := numberAndUnit.FindStringSubmatch(usualForm(text))
	if match == nil {
		return "", "", false
	}
	return withoutSpaces.Replace(match[1]), match[2], true
}

// observe learns from a cell. It ignores one that is not a number.
func (f *numberFormat) observe(text string) {
	if !strings.ContainsAny(text, ".,") || strings.Contains(text, ":") {
		return
	}
	if number, _, isNumber := splitNumber(text); isNumber {
		point, comma := withPoint.MatchString(number), withComma.MatchString(number)
		f.sawPoint, f.sawComma = f.sawPoint || point && !comma, f.sawComma || comma && !point
	}
}

// parse reads a number, and the unit after it.
func (f *numberFormat) parse(text string) (value float64, unit string, _ error) {
	number, unit, isNumber := splitNumber(text)
	if !isNumber {
		return 0, "", errNoNumber
	}
	if strings.ContainsAny(number, ".,") {
		point, comma := withPoint.MatchString(number), withComma.MatchString(number)
		if point && comma {
			point = f.sawPoint && !f.sawComma || f.commaSeparated && !f.sawComma
			comma = f.sawComma && !f.sawPoint
			if !point && !comma {
				return 0, "", errors.New("the mark may be a decimal one or separate thousands; write numbers without thousands separators, and with other than three decimals")
			}
		}
		switch {
		case point:
			number = strings.ReplaceAll(number, ",", "")
		case comma:
			number = strings.Replace(strings.ReplaceAll(number, ".", ""), ",", ".", 1)
		default:
			return 0, "", errNoNumber
		}
	}
	value, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return 0, "", errors.New("the number is too large")
	}
	return value, unit, nil
}

func (f *numberFormat) parseInteger(text string) (int64, error) {
	value, unit, err := f.parse(text)
	switch {
	case err != nil:
		return 0, err
	case unit != "":
		return 0, errNoNumber
	case value != math.Trunc(value) || math.Abs(value) > maxAmount:
		return 0, errors.New("want a whole number")
	}
	return int64(value), nil
}

// maxAmount keeps the sum of a job's requests within 64 bits.
const maxAmount = 1 << 49

// smallestPlainBytes is the least amount of memory that is accepted without a unit. A smaller number is meant as MiB or GiB.
const smallestPlainBytes = 4 << 20

// unitOf returns how much a unit is in the terms of capacity.Amounts. The unit is empty for a plain number.
func unitOf(resource corev1.ResourceName, unit string) (size float64, isKnown bool) {
	if resource == corev1.ResourceCPU && unit == "m" {
		return 1, true
	}
	switch lower := strings.ToLower(unit); {
	case resource == corev1.ResourceCPU:
		size = map[string]float64{"": 1000, "core": 1000, "cores": 1000, "millicores": 1}[lower]
		return size, size > 0
	case lower == "", capacity.IsBytes(resource) && (lower == "b" || lower == "bytes"):
		return 1, true
	case unit == "m":
		// Kubernetes would read this as a thousandth of a byte or of a device.
		return 0, false
	default:
		power := strings.IndexByte("kmgtp", lower[0]) + 1
		base := map[string]float64{"": 1000, "b": 1000, "i": 1024, "ib": 1024}[lower[1:]]
		return math.Pow(base, float64(power)), power > 0 && base > 0
	}
}

// parseAmount reads each pod's request of a resource. defaultUnit applies to a plain number.
func parseAmount(resource corev1.ResourceName, text, defaultUnit string, numbers *numberFormat) (int64, error) {
	value, unit, err := numbers.parse(text)
	if unit == "" {
		unit = defaultUnit
	}
	size, isKnown := unitOf(resource, unit)
	amount := value * size
	switch {
	case err != nil:
		return 0, err
	case !isKnown:
		return 0, fmt.Errorf("%q is not a unit of %s", unit, resource)
	case amount < 0 || amount > maxAmount:
		return 0, errors.New("the amount is negative or too large")
	case isDevice(resource) && amount != math.Trunc(amount):
		return 0, errors.New("a pod can only ask for whole devices")
	case capacity.IsBytes(resource) && unit == "" && amount > 0 && amount < smallestPlainBytes:
		return 0, fmt.Errorf("that is in bytes, and too little for a pod; give a unit, as in 16Gi, or in the header, as in \"%s (GiB)\"", resource)
	}
	return int64(math.Round(amount)), nil
}

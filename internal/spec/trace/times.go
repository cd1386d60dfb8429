package trace

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DateOrder says whether the day or the month comes first in a date that ends with the year. It is empty if that is not known.
type DateOrder string

// The orders of a date.
const (
	DayFirst   DateOrder = "day-first"
	MonthFirst DateOrder = "month-first"
)

// timeFormat knows how a file writes its times.
type timeFormat struct {
	given DateOrder
	zone  *time.Location
	// sawDayFirst and sawMonthFirst are set once a date has shown that order, by a day above 12.
	sawDayFirst, sawMonthFirst bool
	// sawSeconds is set once a plain number has shown that the numbers are not dates.
	sawSeconds bool
	// layout is that of the last time, which the next one probably has too.
	layout string
}

var (
	// yearLast matches a date such as 31/12/2026. A year of two digits after hyphens is not accepted, since it may as well come first.
	yearLast  = regexp.MustCompile(`^(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d)\b`)
	yearFirst = regexp.MustCompile(`^(\d{4})[/.](\d\d?)[/.](\d\d?)`)
	weekday   = regexp.MustCompile(`^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? `)
	// beforeClock matches what can stand between a date and its time.
	beforeClock = regexp.MustCompile(`(\d)(?:T|,? AT |, )(\d)`)
	// zoneSuffix matches a time zone. It includes the name that Go and JavaScript print after an offset.
	zoneSuffix = regexp.MustCompile(`(:\d\d|\.\d+|\d{6}|[AP]M) ?(?:Z|UTC|GMT|(?:UTC|GMT)?([-+]\d\d?):?(\d\d)?(?: [A-Z]+| \(.*\))?)$`)
	zoneName   = regexp.MustCompile(`:\d\d( [AP]M)? [A-Z]{3,5}\b`)
)

var layouts = func() (all []string) {
	for _, date := range []string{"2006-1-2", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "Jan 2 2006", "January 2 2006"} {
		for _, clock := range []string{" 15:04:05", " 15:04", " 3:04:05 PM", " 3:04 PM", " 3:04:05PM", " 3:04PM", ""} {
			all = append(all, date+clock)
		}
	}
	return append(all, "20060102 150405", "20060102150405", "Jan 2 15:04:05 2006", "Jan 2 15:04:05 UTC 2006")
}()

// mayBeDate reports whether a number could be a day of this century: as a spreadsheet counts days, or as YYYYMMDD.
func mayBeDate(number float64) bool {
	return number >= 36_526 && number <= 73_050 || number >= 2000_01_01 && number <= 2099_12_31
}

// observe learns from a cell.
func (f *timeFormat) observe(text string) {
	if len(text) > 4 && text[4] == '-' {
		return
	}
	if match := yearLast.FindStringSubmatch(text); match != nil {
		f.sawDayFirst = f.sawDayFirst || atoi(match[1]) > 12
		f.sawMonthFirst = f.sawMonthFirst || atoi(match[3]) > 12
	} else if number, _, err := new(numberFormat).parse(text); err == nil && !mayBeDate(number) {
		f.sawSeconds = true
	}
}

func atoi(digits string) int {
	number, _ := strconv.Atoi(digits)
	return number
}

// parse reads a time. unit comes from the header. A number counts from 1970, and so serves for Unix times and for times since the trace began.
func (f *timeFormat) parse(text, unit string, numbers *numberFormat) (_ time.Time, hasZone bool, _ error) {
	if moment, err := time.Parse(time.RFC3339, text); err == nil {
		return moment, true, nil
	}
	zone, isUTC := cmp.Or(f.zone, time.UTC), strings.EqualFold(unit, "UTC")
	if isUTC {
		zone, unit = time.UTC, ""
	}
	const compactDate = len("20060102150405")
	if number, own, err := numbers.parse(text); !errors.Is(err, errNoNumber) && (len(text) != compactDate || strings.Trim(text, "0123456789") != "") {
		moment, numberErr := f.fromNumber(number, cmp.Or(own, unit))
		return moment, true, cmp.Or(err, numberErr)
	}
	if moment, err := time.ParseInLocation("2006-01-02T15:04:05", text, zone); err == nil {
		return moment, isUTC, nil
	}
	moment, hasZone, err := f.parseDate(text, zone)
	if !errors.Is(err, errNoTime) {
		return moment, hasZone || isUTC, err
	}
	if twoPartClock.MatchString(text) {
		text += ":00"
	}
	if since, durationErr := parseDuration(text, "", numbers); durationErr == nil {
		return time.Unix(0, 0).Add(since), true, nil
	}
	return moment, false, err
}

func (f *timeFormat) fromNumber(number float64, unit string) (time.Time, error) {
	// A Unix time in seconds stays below this for 3000 years, and one in a smaller unit has been above it since 1973.
	const largestSeconds = 1e11
	seconds := number * timeUnits[strings.ToLower(cmp.Or(unit, "s"))].Seconds()
	for unit == "" && seconds > largestSeconds && seconds < 1e20 {
		seconds /= 1000
	}
	switch {
	case unit != "" && timeUnits[strings.ToLower(unit)] == 0, seconds < 0, seconds > largestSeconds:
		return time.Time{}, errNoTime
	case unit == "" && !f.sawSeconds && mayBeDate(number):
		return time.Time{}, errors.New(`that may be a date written as a number, or seconds; format the column as dates, or add "(s)" to its header`)
	}
	return time.UnixMilli(int64(math.Round(seconds * 1000))), nil
}

var errNoTime = errors.New("want a time such as 2026-03-31T09:30:00Z or 2026-03-31 09:30, or seconds")

func (f *timeFormat) parseDate(text string, zone *time.Location) (_ time.Time, hasZone bool, err error) {
	text = weekday.ReplaceAllString(strings.Join(strings.Fields(strings.ToUpper(usualForm(text))), " "), "")
	text = strings.ReplaceAll(beforeClock.ReplaceAllString(text, "$1 $2"), ", ", " ")
	if text, err = f.withYearFirst(text); err != nil {
		return time.Time{}, false, err
	}
	if match := zoneSuffix.FindStringSubmatch(text); match != nil {
		offset := atoi(match[2])*3600 + atoi(match[3])*60
		if strings.HasPrefix(match[2], "-") {
			offset -= 2 * atoi(match[3]) * 60
		}
		text, zone, hasZone = strings.TrimSuffix(text, match[0])+match[1], time.FixedZone("", offset), true
	}
	for _, layout := range slices.Concat([]string{cmp.Or(f.layout, layouts[0])}, layouts) {
		if moment, err := time.ParseInLocation(layout, text, zone); err == nil {
			if f.layout = layout; strings.Contains(layout, "UTC") {
				moment, err = time.Parse(layout, text)
				return moment, true, err
			}
			return moment, hasZone, nil
		}
	}
	if zoneName.MatchString(text) {
		return time.Time{}, false, errors.New("several time zones can have the same abbreviation; write an offset such as +02:00, or remove it and give --timezone")
	}
	return time.Time{}, false, errNoTime
}

// withYearFirst rewrites a date of three numbers as YEAR-MONTH-DAY.
func (f *timeFormat) withYearFirst(text string) (string, error) {
	match := yearLast.FindStringSubmatch(text)
	if match == nil {
		return yearFirst.ReplaceAllString(text, "$1-$2-$3"), nil
	}
	day, mark, month, year := match[1], match[2], match[3], match[4]
	if len(year) == 2 && mark == "-" {
		return "", errors.New("the year may be the first number or the last; write it with four digits")
	} else if len(year) == 2 {
		year = "20" + year
	}
	switch {
	case f.given == DayFirst, atoi(day) == atoi(month):
	case f.given == MonthFirst, f.sawMonthFirst && !f.sawDayFirst:
		day, month = month, day
	case f.sawDayFirst && f.sawMonthFirst:
		return "", errors.New("the file has dates with the day first, and dates with the month first")
	case !f.sawDayFirst && mark != ".":
		return "", errors.New("no date in the file shows whether the day or the month comes first; give --dates=day-first or --dates=month-first")
	}
	return year + "-" + month + "-" + day + text[len(match[0]):], nil
}

package trace

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var timeUnits = func() map[string]time.Duration {
	units := map[string]time.Duration{}
	for size, names := range map[time.Duration]string{
		time.Millisecond: "ms msec millis milliseconds", time.Second: "s sec secs second seconds", time.Minute: "m min mins minute minutes",
		time.Hour: "h hr hrs hour hours", day: "d day days", 7 * day: "w week weeks",
	} {
		for name := range strings.FieldsSeq(names) {
			units[name] = size
		}
	}
	return units
}()

var (
	// clockDuration matches 2:03:04, with the days of Slurm, Python or .NET in front.
	clockDuration = regexp.MustCompile(`^(?:(\d+)(?:[-.:]| ?d(?:ays?)?,? ?))?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$`)
	twoPartClock  = regexp.MustCompile(`^\d+:[0-5]\d(\.\d+)?$`)
	// isoDuration matches ISO 8601 without years and months, whose length varies.
	isoDuration  = regexp.MustCompile(`^p((?:[\d.,]+[wd])*)(?:t((?:[\d.,]+[hms])+))?$`)
	durationPart = regexp.MustCompile(`^([\d.,]+) ?(\pL+),? ?`)

	errNoDuration = errors.New("want seconds, or a duration such as 1h30m, 90 min or 1:30:00")
)

// parseDuration reads a length of time. defaultUnit applies to a plain number, which is otherwise in seconds.
func parseDuration(text, defaultUnit string, numbers *numberFormat) (time.Duration, error) {
	seconds, err := parseSeconds(text, defaultUnit, numbers)
	if err == nil && (seconds < 0 || seconds > MaxSpan.Seconds()) {
		return 0, errors.New("want a duration from zero to the limit of 5 years")
	}
	return time.Duration(math.Round(seconds*1000)) * time.Millisecond, err
}

func parseSeconds(text, defaultUnit string, numbers *numberFormat) (seconds float64, _ error) {
	value, unit, err := numbers.parse(text)
	if size := timeUnits[strings.ToLower(cmp.Or(unit, defaultUnit, "s"))]; !errors.Is(err, errNoNumber) && size > 0 {
		return value * size.Seconds(), err
	}
	text = strings.ToLower(usualForm(text))
	if match := clockDuration.FindStringSubmatch(text); match != nil {
		for i, size := range []time.Duration{day, time.Hour, time.Minute, time.Second} {
			// Only the days can be missing, and they are zero then.
			value, _ := strconv.ParseFloat(match[i+1], 64)
			seconds += value * size.Seconds()
		}
		return seconds, nil
	}
	if twoPartClock.MatchString(text) {
		return 0, errors.New("that may be hours and minutes, or minutes and seconds; write all three, as in 1:30:00")
	}
	if match := isoDuration.FindStringSubmatch(text); match != nil {
		text = match[1] + match[2]
	}
	for {
		match := durationPart.FindStringSubmatch(text)
		if match == nil || timeUnits[match[2]] == 0 {
			return 0, errNoDuration
		}
		value, _, err := numbers.parse(match[1])
		if seconds, text = seconds+value*timeUnits[match[2]].Seconds(), text[len(match[0]):]; text == "" || err != nil {
			return seconds, err
		}
	}
}

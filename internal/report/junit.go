package report

import (
	"encoding/xml"
	"fmt"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Seconds  float64     `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	Seconds float64      `xml:"time,attr"`
	Failure *junitReason `xml:"failure"`
	Error   *junitReason `xml:"error"`
	Skipped *junitReason `xml:"skipped"`
}

type junitReason struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func reasonOf(text string) *junitReason {
	return &junitReason{Message: firstLine(text), Text: text}
}

// junit returns JUnit XML with a test case for each scenario, and for each error outside a scenario. A known failure counts as skipped.
func (r Report) junit() ([]byte, error) {
	problems := r.Errors
	if r.Verdict() == Failed && r.Count(Failed) == 0 && len(problems) == 0 {
		problems = []string{"no scenario finished"}
	}
	suite := junitSuite{Name: "seatrial", Failures: r.Count(Failed), Errors: len(problems), Skipped: r.Count(Skipped) + r.Count(Known), Seconds: r.Seconds}
	for _, s := range r.Scenarios {
		entry := junitCase{Name: s.Name, Class: s.stack(), Seconds: s.Seconds}
		switch s.Status {
		case Failed:
			entry.Failure = reasonOf(s.Reason)
		case Skipped, Known:
			entry.Skipped = reasonOf(string(s.Status) + ": " + s.Reason)
		case Passed:
		}
		suite.Cases = append(suite.Cases, entry)
	}
	for i, problem := range problems {
		suite.Cases = append(suite.Cases, junitCase{Name: fmt.Sprintf("error %d", i+1), Class: "run", Error: reasonOf(problem)})
	}
	suite.Tests = len(suite.Cases)
	data, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	return append([]byte(xml.Header), data...), err
}

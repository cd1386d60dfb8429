// Package testtrace generates the traces of the project's own tests and examples. None of them comes from a real cluster.
package testtrace

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// Days returns a table of jobs for the teams in testdata/queues/teams. They submit during working hours, and the same number of days always gives the same table.
func Days(days int) string {
	type size struct{ pods, gpus int }
	teams := []struct {
		name   string
		perDay int
		median time.Duration
		sizes  []size
	}{
		{"speech", 8, 100 * time.Minute, []size{{1, 1}, {1, 2}, {1, 2}, {1, 4}, {2, 2}}},
		{"vision", 10, 70 * time.Minute, []size{{1, 1}, {1, 2}, {1, 4}, {1, 4}, {1, 8}, {3, 4}}},
	}
	type row struct {
		submitted time.Time
		text      string
	}
	var rows []row
	random, monday := rand.New(rand.NewPCG(1, 1)), time.Date(2026, time.March, 2, 8, 0, 0, 0, time.UTC)
	for day := range days {
		for _, team := range teams {
			for i := range team.perDay {
				submitted := monday.AddDate(0, 0, day).Add(time.Duration(random.IntN(10*3600)) * time.Second)
				seconds, each := int(team.median.Seconds()*math.Exp(0.8*random.NormFloat64())), team.sizes[random.IntN(len(team.sizes))]
				rows = append(rows, row{submitted, fmt.Sprintf("%s-%d,%[1]s,main,%[3]s,%d,%d,%d,%dGi,%d\n",
					team.name, day*team.perDay+i+1, submitted.Format(time.RFC3339), seconds, each.pods, 8*each.gpus, 64*each.gpus, each.gpus)})
			}
		}
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Or(a.submitted.Compare(b.submitted), cmp.Compare(a.text, b.text)) })
	var table strings.Builder
	table.WriteString("name,namespace,queue,submitted,duration,pods,cpu,memory,gpu\n")
	for _, each := range rows {
		table.WriteString(each.text)
	}
	return table.String()
}

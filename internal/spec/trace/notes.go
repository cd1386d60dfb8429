package trace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// notes collects remarks on a trace. A remark that applies to many rows appears once, with their number and the first few positions.
type notes []*note

type note struct {
	text  string
	count int
	first []yamlfile.Pos
}

func (n *notes) add(at yamlfile.Pos, text string) {
	const maxNamed = 3
	i := slices.IndexFunc(*n, func(other *note) bool { return other.text == text })
	if i < 0 {
		i, *n = len(*n), append(*n, &note{text: text})
	}
	found := (*n)[i]
	if found.count++; found.count <= maxNamed {
		found.first = append(found.first, at)
	}
}

func (n notes) texts() []string {
	return lists.Map(n, func(each *note) string {
		where := strings.Join(lists.Map(each.first, yamlfile.Pos.String), ", ")
		if more := each.count - len(each.first); more > 0 {
			where += fmt.Sprintf(" and %d more", more)
		}
		return fmt.Sprintf("%s: %s.", each.text, where)
	})
}

package report

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"
)

// maxComment is the number of characters that GitHub allows in a comment. This code counts bytes, which errs on the safe side.
const maxComment = 65536

// section is a part of a pull request comment that can be truncated.
type section struct {
	length int
	// render returns the section with its first n entries.
	render func(n int) string
}

// fit returns as much of the section as fits into room bytes, with a note on what was cut.
func (s section) fit(room int) string {
	if s.length == 0 {
		return ""
	}
	if whole := s.render(s.length); len(whole) <= room {
		return whole
	}
	cut := func(n int) string {
		return s.render(n) + fmt.Sprintf("\n%d of these %d are cut, because a comment is limited in size. `report.json` has all of them.\n", s.length-n, s.length)
	}
	return cut(max(sort.Search(s.length, func(n int) bool { return len(cut(n)) > room })-1, 0))
}

func tableSection(before string, headings []string, rows [][]string, after string) section {
	return section{len(rows), func(n int) string { return "\n" + before + "\n\n" + markdownTable(headings, rows[:n]) + after }}
}

func paragraphs(texts []string) section {
	return section{len(texts), func(n int) string {
		return strings.Join(mapped(texts[:n], func(text string) string { return "\n" + inline(shorten(text, 2000)) + "\n" }), "")
	}}
}

// comment joins sections, and cuts them so that they fit into a comment.
func comment(title string, sections []section) string {
	// Share the space equally among the sections. Start with the shortest, so that the longer ones get the space that it does not need.
	texts, order := make([]string, len(sections)), make([]int, len(sections))
	for i, s := range sections {
		texts[i], order[i] = s.fit(maxComment), i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(len(texts[a]), len(texts[b])) })
	// Leave some space, because a CI workflow may add a line of its own.
	room := maxComment - len(title) - 500
	for done, i := range order {
		texts[i] = sections[i].fit(room / (len(order) - done))
		room -= len(texts[i])
	}
	return title + strings.Join(texts, "")
}

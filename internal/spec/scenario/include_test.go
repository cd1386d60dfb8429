package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// expectPod is an entry of a list of steps.
func expectPod(name string) string {
	return `- expect: {apiVersion: v1, kind: Pod, metadata: {name: "` + name + `"}}` + "\n"
}

// outline has a line for each step, with its number, its title and the name of its first object.
func outline(t require.TestingT, s *Scenario) (lines []string) {
	for _, step := range s.AllSteps() {
		vars, err := s.VarsAt(step.Pos, step.Includes, expr.Vars{"id": "r1"})
		require.NoError(t, err)
		body, err := s.Render(step.Objects[0], vars)
		require.NoError(t, err)
		lines = append(lines, fmt.Sprintf("%d %s: %s", step.Number, step.Title(), body["metadata"].(map[string]any)["name"]))
	}
	return lines
}

func TestIncludedSteps(t *testing.T) {
	for name, test := range map[string]struct {
		steps string
		files map[string]string
		want  []string
	}{
		"they are numbered in place, and setup has its own numbers": {
			expectPod("first") + "- include: a.yaml\n" + expectPod("last") + "setup: [{include: a.yaml}]\n",
			map[string]string{"s/a.yaml": expectPod("a") + expectPod("b")},
			[]string{"1 expect Pod: a", "2 expect Pod: b", "1 expect Pod: first", "2 expect Pod: a", "3 expect Pod: b", "4 expect Pod: last"},
		},
		"each use has its own with": {
			"- {include: a.yaml, with: {pod: '${{ id }}'}}\n- include: a.yaml\n",
			map[string]string{"s/a.yaml": expectPod("${{ with.?pod.orValue('default') }}")},
			[]string{"1 expect Pod: r1", "2 expect Pod: default"},
		},
		"a nested include sees only its own with": {
			"- {include: ../x/a.yaml, with: {pod: p}}\n",
			map[string]string{
				"x/a.yaml":   "- {include: y/b.yaml, with: {pod: '${{ with.pod }}-b'}}\n- include: y/b.yaml\n" + expectPod("${{ with.pod }}"),
				"x/y/b.yaml": expectPod("${{ with.?pod.orValue('default') }}"),
			},
			[]string{"1 expect Pod: p-b", "2 expect Pod: default", "3 expect Pod: p"},
		},
		"a step's with takes the place of the include's": {
			"- {include: a.yaml, with: {pod: p}}\n",
			map[string]string{"s/a.yaml": expectPod("${{ with.own }}-${{ has(with.pod) }}") + "  with: {own: '${{ with.pod }}'}\n"},
			[]string{"1 expect Pod: p-false"},
		},
		"a name reads plain values through each include": {
			"- {include: a.yaml, with: {word: early, pod: '${{ id }}'}}\n",
			map[string]string{
				"s/a.yaml": "- {include: b.yaml, with: {title: 'the ${{ with.word }} pod', pod: '${{ with.pod }}'}}\n",
				"s/b.yaml": expectPod("${{ with.pod }}") + "  name: ${{ with.title }} runs\n",
			},
			[]string{"1 the early pod runs: r1"},
		},
		"each file name counts from the file that holds it": {
			"- {include: ../x/a.yaml, with: {outer: \"${{ file('text') }}\"}}\n",
			map[string]string{
				"x/a.yaml":   "- {expect: y/m.yaml, with: {both: \"${{ with.outer + file('text') }}\"}}\n" + expectPod("${{ file('text') }}"),
				"x/y/m.yaml": `{apiVersion: v1, kind: Pod, metadata: {name: "${{ with.both + file('text') }}"}}`,
				"s/text":     "s", "x/text": "x", "x/y/text": "y",
			},
			[]string{"1 expect Pod: sxy", "2 expect Pod: x"},
		},
		"what is saved is known on both sides": {
			expectPod("a") + "  save: outer\n- include: a.yaml\n" + expectPod("c") + "  same: inner\n",
			map[string]string{"s/a.yaml": expectPod("b") + "  same: outer\n  save: inner\n"},
			[]string{"1 expect Pod: a", "2 expect Pod: b", "3 expect Pod: c"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			test.files["s/scenario.yaml"] = head + test.steps
			s, err := loadFiles(test.files)
			require.NoError(t, err)
			assert.Equal(t, test.want, outline(t, s))
		})
	}
}

func TestIncludedInvariants(t *testing.T) {
	s, err := loadFiles(map[string]string{
		"s/scenario.yaml": head + check + "invariants:\n- {include: a.yaml, with: {most: 0}}\n- {include: a.yaml, with: {most: 1}}\n- include: b.yaml\n",
		"s/a.yaml":        "- name: at most ${{ with.most }}\n  check: size(objects('v1', 'Pod')) <= with.most\n  neverExists: true\n",
		"s/b.yaml":        "- objects('v1', 'Pod') != []\n",
	})
	require.NoError(t, err)
	var got []string
	for _, invariant := range s.Invariants {
		vars, err := s.VarsAt(invariant.Pos, invariant.Includes, expr.Vars{expr.ObjectsVar: map[string]any{"v1 Pod": []any{map[string]any{}}}})
		require.NoError(t, err)
		holds, err := invariant.Check.Bool(vars)
		require.NoError(t, err)
		got = append(got, fmt.Sprintf("%s%s: %s: holds %t, neverExists %t", invariant.Pos, invariant.Includes, invariant.Name, holds, invariant.NeverExists))
	}
	assert.Equal(t, []string{
		"s/a.yaml:1, included at s/scenario.yaml:6: at most 0: holds false, neverExists true",
		"s/a.yaml:1, included at s/scenario.yaml:7: at most 1: holds true, neverExists true",
		"s/b.yaml:1, included at s/scenario.yaml:8: objects('v1', 'Pod') != []: holds true, neverExists false",
	}, got)
}

func TestBadIncludes(t *testing.T) {
	const plain, from = "- include: a.yaml\n", " (included at s/scenario.yaml:4)"
	optional := expectPod("${{ with.?name.orValue('p') }}")
	for _, test := range []struct{ steps, a, b, want string }{
		{steps: "- include: gone.yaml", want: "s/scenario.yaml:4: cannot read gone.yaml: file does not exist"},
		{steps: "- include: /a.yaml", want: "s/scenario.yaml:4: /a.yaml: give a path relative to this file"},
		{steps: "- include:", want: "s/scenario.yaml:4: include takes a file name, without an expression"},
		{steps: "- include: [a.yaml]", want: "s/scenario.yaml:4: include takes a file name, without an expression"},
		{steps: "- include: ${{ id }}", want: "s/scenario.yaml:4: include takes a file name, without an expression"},
		{steps: "- inclde: a.yaml", want: `s/scenario.yaml:4: unknown verb or option "inclde"; did you mean "include"?`},
		{steps: check + "invariants: [{inclde: a.yaml}]", want: `s/scenario.yaml:5: unknown key "inclde"; did you mean "include"?`},
		{steps: plain + "  when: 'true'", want: "s/scenario.yaml:5: include does not take when; it takes with"},
		{steps: plain + "  with: ${{ params }}", a: optional, want: "s/scenario.yaml:5: with takes a map of names and values"},
		{steps: plain + "  with: {name: 1.10}", a: optional, want: `s/scenario.yaml:5: 1.10 reads as the number 1.1; write 1.1 or "1.10"`},
		{steps: plain + "  with: {nme: p}", a: optional, want: `s/scenario.yaml:5: the included entries do not read with.nme; did you mean "name"?`},
		{steps: plain, a: expectPod("${{ with.name }}"), want: "s/scenario.yaml:4: the included entries read with.name, which it does not give"},
		{steps: plain, a: "# nothing\n", want: "s/a.yaml:1: an included file holds a list of steps or of invariants, with at least one entry"},
		{steps: plain, a: "\nsteps:\n" + check, want: "s/a.yaml:2: an included file holds a list of steps or of invariants, with at least one entry"},
		{steps: plain, a: check + "---\n" + check, want: "s/a.yaml:3: a second document begins here, and this file takes only one"},
		{steps: plain, a: check + "    cont: 1", want: `s/a.yaml:2: unknown verb or option "cont"; did you mean "count"?` + from},
		{steps: plain, a: "- stop: other", want: "s/a.yaml:1: other is not in the scenario's needs" + from},
		{steps: plain, a: "- include: ../s/a.yaml", want: "s/a.yaml:1: ../s/a.yaml includes itself (included at s/a.yaml:1, included at s/scenario.yaml:4)"},
		{
			steps: plain, a: "- include: b.yaml", b: plain,
			want: "s/a.yaml:1: b.yaml includes itself (included at s/b.yaml:1, included at s/a.yaml:1, included at s/scenario.yaml:4)",
		},
		{
			steps: plain, a: "\n- include: b.yaml", b: check + "    same: pods",
			want: `s/b.yaml:2: no earlier step saves "pods" (included at s/a.yaml:2, included at s/scenario.yaml:4)`,
		},
		{
			steps: plain + "  with: {name: p}", a: "- include: b.yaml", b: optional,
			want: "s/scenario.yaml:5: the included entries do not read with.name; none is known",
		},
		{
			steps: plain + "  with: {name: '${{ id }}'}", a: check + "    name: ${{ with.?name.orValue('p') }}",
			want: "s/a.yaml:2: a name can read only those keys of with that are given as plain values: " +
				"with.?name.orValue('p'): with.name is known only during a run" + from,
		},
		{steps: check + "    name: ${{ id }}", want: "s/scenario.yaml:5: name takes no expression"},
	} {
		t.Run(test.want, func(t *testing.T) {
			_, err := loadFiles(map[string]string{"s/scenario.yaml": head + test.steps, "s/a.yaml": test.a, "s/b.yaml": test.b})
			assert.EqualError(t, err, test.want)
		})
	}
}

func TestAWithThatFailsNamesItsInclude(t *testing.T) {
	s, err := loadFiles(map[string]string{
		"s/scenario.yaml": head + "- {include: a.yaml, with: {pod: '${{ params.gone }}'}}", "s/a.yaml": expectPod("${{ with.pod }}"),
	})
	require.NoError(t, err)
	_, err = s.VarsAt(s.Steps[0].Pos, s.Steps[0].Includes, expr.Vars{"params": map[string]any{}})
	assert.ErrorContains(t, err, "s/scenario.yaml:4: with: params.gone: no such key")
}

func TestTheLimitCountsEachUseOfAFile(t *testing.T) {
	load := func(uses int) (*Scenario, error) {
		return loadFiles(map[string]string{
			"s/scenario.yaml": head + "- include: a.yaml", "s/a.yaml": strings.Repeat("- include: b.yaml\n", uses-1), "s/b.yaml": check,
		})
	}
	s, err := load(maxIncludes)
	require.NoError(t, err)
	assert.Len(t, s.Steps, maxIncludes-1)
	_, err = load(maxIncludes + 1)
	assert.ErrorContains(t, err, "s/a.yaml:1000: the scenario has more than the limit of 1000 includes")
}

func TestIncludedFilesAsPeopleSaveThem(t *testing.T) {
	text := expectPod("${{ with.pod }}") + "  name: >-\n    ${{ with.pod }}\n    runs\n" + expectPod("b")
	for name, saved := range map[string]string{
		"clean":           text,
		"CRLF":            strings.ReplaceAll(text, "\n", "\r\n"),
		"BOM":             "\ufeff" + text,
		"BOM and comment": "\ufeff# a comment\r\n" + text + "# the end",
		"empty documents": "---\n---\n# nothing\n---\n" + text + "---\n",
		"no last newline": strings.TrimSpace(text),
	} {
		t.Run(name, func(t *testing.T) {
			s, err := loadFiles(map[string]string{"s/scenario.yaml": head + "- {include: a.yaml, with: {pod: a}}", "s/a.yaml": saved})
			require.NoError(t, err)
			assert.Equal(t, []string{"1 a runs: a", "2 expect Pod: b"}, outline(t, s))
		})
	}
}

func TestMovingStepsIntoFilesChangesNothing(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		var entries []string
		for i := range rapid.IntRange(1, 8).Draw(t, "steps") {
			entries = append(entries, expectPod(fmt.Sprint("${{ id }}-", i))+rapid.SampledFrom([]string{"", "  name: named\n"}).Draw(t, "name"))
		}
		files := map[string]string{"s/scenario.yaml": head + strings.Join(entries, "")}
		flat, err := loadFiles(files)
		require.NoError(t, err)
		for i := range rapid.IntRange(1, 5).Draw(t, "files") {
			from := rapid.IntRange(0, len(entries)-1).Draw(t, "from")
			to := rapid.IntRange(from+1, len(entries)).Draw(t, "to")
			name := fmt.Sprintf("folder%d/steps.yaml", i)
			files[name] = strings.Join(entries[from:to], "")
			entries = slices.Replace(entries, from, to, "- include: ../"+name+"\n")
		}
		files["s/scenario.yaml"] = head + strings.Join(entries, "")
		split, err := loadFiles(files)
		require.NoError(t, err)
		require.Equal(t, outline(t, flat), outline(t, split))
	})
}

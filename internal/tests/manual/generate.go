// Package manual generates the parts of the manual that come from the code, and tests the manual's examples.
package manual

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/catalog"
	"github.com/seatrial-k8s/seatrial/internal/sim"
	"github.com/seatrial-k8s/seatrial/internal/spec/schemas"
	"github.com/seatrial-k8s/seatrial/internal/tests/testtrace"
)

// Files returns the generated files by their path under docs.
func Files() (map[string][]byte, error) {
	set, err := catalog.BuiltIn()
	if err != nil {
		return nil, err
	}
	config, err := catalog.Resolve(set, set.DefaultProfile())
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{"fakes.md": []byte(fakesPage(config.Models())), "../testdata/queues/week.csv": []byte(testtrace.Days(5))}
	for name := range schemas.Formats {
		if files["schemas/"+name+".json"], err = schemas.Of(name); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func fakesPage(models []*sim.Model) string {
	var page strings.Builder
	page.WriteString(`# The fakes

<!-- make generate writes this page from the fakes' own descriptions. -->

A fake acts on a **modelled** field. An **ignored** one cannot change an outcome. A **refused** one fails the
scenario, with its name. ` + "`--fault=FAKE/NAME`" + ` switches on a fault.

Each fake also declares what it **writes**. A step or an invariant is refused if it looks for anything else in those kinds:
another status field, another reason of a condition or an event, or something that is listed as missing. This does not apply to what the scenario
writes itself, or to a kind that no fake declares. A step that looks for events must give their
reason, and may read only their type, reason, message and object. A fake's messages may be worded differently from the real ones.

No container runs. [Simulated nodes](nodes.md) says what a pod does instead.

| Fake | Compared with | Faults |
|---|---|---|
`)
	for _, model := range models {
		fmt.Fprintf(&page, "| [%s](#%[1]s) | %s | %d |\n", model.Name, model.ComparedWith, len(model.Faults))
	}
	for _, model := range models {
		describe(&page, model)
	}
	return page.String()
}

func describe(page *strings.Builder, model *sim.Model) {
	fmt.Fprintf(page, "\n## %s\n", model.Name)
	if len(model.AllFields()) > 0 {
		page.WriteString("\n| Kind | Modelled | Ignored | Refused |\n|---|---|---|---|\n")
	}
	for _, f := range model.AllFields() {
		fmt.Fprintf(page, "| %s %s | %s | %s | %s |\n", f.Kind.Kind, f.Kind.Version, paths(f.Modelled), paths(f.Ignored), paths(f.Refused))
	}
	describeWrites(page, model.Writes)
	refused := slices.Clone(model.RefusedUses)
	for _, kind := range model.RefusedKinds {
		refused = append(refused, kind.Kind+" "+kind.Version)
	}
	if len(refused) > 0 {
		fmt.Fprintf(page, "\nIt refuses: %s.\n", strings.Join(refused, "; "))
	}
	if len(model.Settings) > 0 {
		fmt.Fprintf(page, "\nIt models these settings, and refuses any other: `%s`.\n", strings.Join(model.Settings, "`, `"))
	}
	if len(model.Faults) > 0 {
		page.WriteString("\n| Fault | Behaviour | Upstream |\n|---|---|---|\n")
	}
	for _, fault := range model.Faults {
		fmt.Fprintf(page, "| `%s` | %s | %s |\n", fault.Name, fault.Description, fault.Upstream)
	}
}

func describeWrites(page *strings.Builder, all []sim.Writes) {
	if len(all) > 0 {
		page.WriteString("\n| Writes to | Status | Conditions (reasons) | Events | Missing |\n|---|---|---|---|---|\n")
	}
	for _, writes := range all {
		var conditions []string
		for _, name := range slices.Sorted(maps.Keys(writes.Conditions)) {
			if reasons := writes.Conditions[name]; len(reasons) > 0 {
				name += " (" + strings.Join(reasons, ", ") + ")"
			}
			conditions = append(conditions, name)
		}
		fmt.Fprintf(page, "| %s %s | %s | %s | %s | %s |\n", writes.Kind.Kind, writes.Kind.Version,
			paths(slices.Sorted(slices.Values(writes.Status))), strings.Join(conditions, ", "), strings.Join(writes.Events, ", "), missing(writes))
	}
}

func missing(writes sim.Writes) string {
	if writes.Missing {
		return "the objects themselves"
	}
	var parts []string
	for i, names := range [][]string{writes.MissingFields, writes.MissingConditions, writes.MissingEvents} {
		if len(names) > 0 {
			parts = append(parts, []string{"", "conditions: ", "events: "}[i]+strings.Join(names, ", "))
		}
	}
	if writes.Owner && len(writes.Status)+len(writes.Conditions) == 0 {
		parts = append(parts, "the status")
	}
	return strings.Join(parts, "; ")
}

// paths lists sorted paths, and writes each common prefix once, as in spec.{a, b}.
func paths(all []string) string {
	var groups []string
	for len(all) > 0 {
		head, _, _ := strings.Cut(all[0], ".")
		var tails []string
		for ; len(all) > 0 && strings.HasPrefix(all[0], head+"."); all = all[1:] {
			tails = append(tails, strings.TrimPrefix(all[0], head+"."))
		}
		switch len(tails) {
		case 0:
			groups, all = append(groups, head), all[1:]
		case 1:
			groups = append(groups, head+"."+tails[0])
		default:
			groups = append(groups, head+".{"+paths(tails)+"}")
		}
	}
	return strings.Join(groups, ", ")
}

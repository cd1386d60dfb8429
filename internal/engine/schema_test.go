package engine

import "testing"

func TestExpressionsAreHeldToTheSchema(t *testing.T) {
	const jobs, pods = "objects('batch/v1', 'Job')", "objects('v1', 'Pod')"
	const noField, noEnum, textAndNumber = `no such field; did you mean "failed"?`, `"running" is none of`, "text is compared with a number"
	rows := map[string]row{}
	for source, mistake := range map[string]string{
		jobs + ".sortBy(j, j.metadata.name).all(j, !has(j.status.faild))":                   noField,
		jobs + ".all(j, !condition(j.status, 'Failed'))":                                    "status.status: no such field",
		jobs + ".all(j, !has(j.metadata.name.first))":                                       "metadata.name is a single value",
		pods + ".all(p, p.?status.?phase.orValue('') != 'running')":                         noEnum,
		pods + ".all(p, !(p.status.phase in ['Failed', 'running']))":                        noEnum,
		pods + ".all(p, !('running' in [p].map(q, q.status.phase)))":                        noEnum,
		pods + ".all(p, p.metadata.labels.size != 3)":                                       textAndNumber,
		pods + ".all(p, p.metadata.name != size(p.metadata.labels))":                        textAndNumber,
		pods + ".all(p, p.metadata.name != p.metadata.generation)":                          textAndNumber,
		jobs + ".all(j, j.status.failed != '1')":                                            "a number is compared with text",
		jobs + ".all(j, j.status.cpu != 1)":                                                 "milli() turns a quantity into a number",
		jobs + ".all(j, j.status.cpu != '0.5')":                                             `writes "0.5" as "500m"`,
		"(" + jobs + " + " + pods + ").all(o, !has(o.status) || !has(o.status.failed))":     "",
		jobs + ".all(j, j.?status.?failed.orValue('') == '')":                               "",
		jobs + ".all(j, j.?status.?failed.orValue(0) < 0.5)":                                "",
		pods + ".all(p, p.metadata.name + '!' != 'x' && p.metadata.labels.all(k, k != ''))": "",
	} {
		rows[source] = row{
			prepare: withSchemas, header: `invariants: ["` + source + `"]`, mistake: mistake,
			steps: "apply: [{JOB, metadata: {name: j}}, {POD, metadata: {name: p}}]",
		}
	}
	runRows(t, rows)
}

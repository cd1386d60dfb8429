package selftest

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestOverriddenSettingsAreRefusedBeforeAnyClusterStarts(t *testing.T) {
	const head, tail = "description: d\nneeds: [kueue]\n", "  - expect: {apiVersion: v1, kind: Pod}\n"
	const movePort = "  - {restart: kueue, with: {config: {webhook: {port: 1}}}}\n"
	dir := testkit.WriteFiles(t, map[string]string{
		"step/scenario.yaml":  head + "steps:\n" + movePort + tail,
		"elect/scenario.yaml": head + "steps:\n  - {restart: kueue, with: {config: {leaderElection: {leaderElect: true}}}}\n" + tail,
		"plain/scenario.yaml": head + "steps:\n" + tail,
		"case/scenario.yaml": head + "cases: [{name: a, home: kueue-system}, {name: b, home: other}]\nsteps:\n" +
			"  - {restart: kueue, with: {config: {namespace: '${{ case.home }}', a: '${{ id }}'}}}\n" + tail,
		"skipped/scenario.yaml": head + "requires: [{check: cluster.runsContainers, missing: containers}]\nsteps:\n" + movePort + tail,
		"both/scenario.yaml":    head + "steps:\n  - {restart: kueue, with: {featureGates: {A: true}, config: {featureGates: {A: false}}}}\n" + tail,
		"needs/scenario.yaml":   head + "needsSettings: {kueue: {framework: [pod]}}\nsteps:\n" + tail,
		"profile.yaml":          "components:\n  kueue:\n    settings:\n      config: {webhook: {port: 1}}\n",
	})
	for args, want := range map[string]string{
		"--scenarios=step --real=kueue":                      "step/scenario.yaml:4: the setting config.webhook.port of kueue would have no effect",
		"--scenarios=elect --real=kueue":                     "",
		"--scenarios=step --kind":                            "",
		"--scenarios=case --real=all":                        "case/scenario.yaml:5: the setting config.namespace ",
		"--scenarios=case --real=all -test.run=/case/a":      "",
		"--scenarios=skipped --real=all":                     "",
		"--scenarios=both --kind":                            "because the setting featureGates.A overrides it",
		"--scenarios=plain --real=all --config=profile.yaml": "profile.yaml:4: the setting config.webhook.port ",
		"--scenarios=plain --real=all --set=components.kueue.settings.config.namespace=other": "--set components.kueue.settings.config.namespace",
		"--scenarios=needs": `did you mean "frameworks"?`,
	} {
		t.Run(args, func(t *testing.T) {
			out, err := run(t, dir, append(strings.Fields(args), "--lint")...)
			assert.Equal(t, want == "", err == nil, out)
			assert.Contains(t, out, want)
		})
	}
}

// releaseManifests returns the manifests of a controller. Its ConfigMap has the name of the release, and the configuration.
func releaseManifests(release string) string {
	return `{apiVersion: v1, kind: ConfigMap, metadata: {name: release}, data: {name: ` + release + `, config.yaml: "kinds: [Job]"}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mine}
spec:
  selector: {matchLabels: {app: mine}}
  template:
    metadata: {labels: {app: mine}}
    spec:
      containers: [{name: main, image: mine, volumeMounts: [{name: config, mountPath: /config}]}]
      volumes: [{name: config, configMap: {name: release}}]
`
}

func TestReleasesAndSettingsOnTheLocalCluster(t *testing.T) {
	const main = "package main\nimport \"time\"\nfunc main() { time.Sleep(time.Hour) }\n"
	const head = "description: d\nneeds: [mine]\n"
	isRelease := func(name string) string {
		return "  - expect: {apiVersion: v1, kind: ConfigMap, metadata: {name: release, namespace: mine}, data: {name: " + name + "}}\n"
	}
	restartAs := func(release string) string { return "  - {restart: mine, with: {release: " + release + "}}\n" }
	dir := testkit.WriteFiles(t, map[string]string{
		"component.yaml": `
name: mine
namespace: mine
install: {manifests: [install.yaml]}
controllers: [{deployment: mine, source: ., configFile: /config/config.yaml, local: {env: {MODE: local}}}]
releases: {previous: {source: old}, program: {binary: program}, incomplete: {source: incomplete}}
settings:
  mode: {default: "", env: MODE}
  kinds: {default: [], config: kinds}
`,
		"go.mod": "module mine\n", "main.go": main, "install.yaml": releaseManifests("new"),
		"old/main.go": main, "old/install.yaml": releaseManifests("old"),
		"incomplete/main.go": main, "program": "#!/bin/sh\nexec sleep 3600\n",
		"s/upgrade/scenario.yaml":    head + "steps:\n" + restartAs("previous") + isRelease("old") + restartAs("current") + isRelease("new"),
		"s/program/scenario.yaml":    head + "steps:\n" + restartAs("program") + isRelease("new"),
		"s/incomplete/scenario.yaml": head + "steps:\n" + restartAs("incomplete") + isRelease("new"),
		"s/late/scenario.yaml":       head + "steps:\n  - {restart: mine, with: {mode: '${{ id }}'}}\n" + isRelease("new"),
		"s/has/scenario.yaml":        head + "needsSettings: {mine: {kinds: [Job]}}\nsteps:\n" + isRelease("new"),
		"s/lacks/scenario.yaml":      head + "needsSettings: {mine: {kinds: [Job, Pod]}}\nsteps:\n" + isRelease("new"),
	})
	out := exitsWith(t, 1, dir, "run", "s", "--clusters=1")
	results := map[string]report.Scenario{}
	for _, result := range readReport(t, dir).Scenarios {
		results[filepath.Base(result.Name)] = result
	}
	const upgradeWarning = "no upgrade of those CRDs"
	for name, want := range map[string]struct {
		status report.Status
		reason string
		warns  bool
	}{
		"upgrade":    {status: report.Passed},
		"program":    {status: report.Passed, warns: true},
		"incomplete": {status: report.Failed, reason: "must bring its manifests, but there is no "},
		"late":       {status: report.Failed, reason: "scenario.yaml:4: step 1 (restart mine): the setting mode of mine would have no effect"},
		"has":        {status: report.Passed},
		"lacks":      {status: report.Skipped, reason: "needs mine with the setting kinds: [Pod]"},
	} {
		assert.Equal(t, want.status, results[name].Status, "%s\n%s", name, out)
		assert.Contains(t, results[name].Reason, want.reason, name)
		assert.Equal(t, want.warns, strings.Contains(strings.Join(results[name].Warnings, "\n"), upgradeWarning), name)
	}
}

func TestADataRaceFailsTheRun(t *testing.T) {
	// The scripts print what the race detector would. That avoids a race build of the standard library.
	const race = `race() { printf '==================\nWARNING: DATA RACE\nWrite by %s\n==================\n' "$1" >&2; }`
	scenario := func(name string) string {
		return "description: d\nneeds: [" + name + "]\nsteps:\n  - {hold: {apiVersion: apps/v1, kind: Deployment, metadata: {name: " + name + ", namespace: default}}, for: 1s}\n"
	}
	dir := testkit.WriteFiles(t, map[string]string{
		"component.yaml": "{name: early, controllers: [{deployment: early, binary: early, local: {}}]}\n---\n" +
			"{name: late, controllers: [{deployment: late, binary: late, local: {}}]}\n",
		"early":                 "#!/bin/sh\n" + race + "\necho started; race start-up; exec sleep 3600\n",
		"late":                  "#!/bin/sh\n" + race + "\ntrap 'race shutdown; exit' TERM; echo started; sleep 3600 & wait\n",
		"s/early/scenario.yaml": scenario("early"),
		"s/late/scenario.yaml":  scenario("late"),
	})
	out := exitsWith(t, 1, dir, "run", "s", "--clusters=1")
	r := readReport(t, dir)
	require.Equal(t, "1 passed, 1 failed, 0 known failures, 0 skipped", r.Totals(), out)
	assert.Contains(t, r.Scenarios[0].Reason, "Write by start-up")
	for _, moment := range []string{"start-up", "shutdown"} {
		found := regexp.MustCompile(`Write by ` + moment + `\nlog: +(.*)`).FindStringSubmatch(strings.Join(r.Errors, "\n"))
		require.NotNil(t, found, out)
		log, err := os.ReadFile(found[1])
		require.NoError(t, err)
		assert.Regexp(t, `(?s)^started\n.*`+moment, string(log))
	}
}

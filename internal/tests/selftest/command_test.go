package selftest

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func exitsWith(t testing.TB, code int, dir string, args ...string) string {
	t.Helper()
	return outputOf(t, code, program(t, dir, args...))
}

// outputOf runs a command, which must exit with a code.
func outputOf(t testing.TB, code int, command *exec.Cmd) string {
	t.Helper()
	out, _ := command.CombinedOutput()
	require.Equal(t, code, command.ProcessState.ExitCode(), string(out))
	return string(out)
}

// background is a command that runs until it is interrupted.
type background struct {
	command *exec.Cmd
	lines   *bufio.Scanner
	seen    strings.Builder
}

func startInBackground(t testing.TB, dir string, args ...string) *background {
	t.Helper()
	command := program(t, dir, args...)
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	out, err := command.StdoutPipe()
	require.NoError(t, err)
	command.Stderr = command.Stdout
	require.NoError(t, command.Start())
	b := &background{command: command, lines: bufio.NewScanner(out)}
	t.Cleanup(func() { b.interrupt() })
	return b
}

// waitFor returns the groups of the next line that matches.
func (b *background) waitFor(t testing.TB, pattern string) []string {
	t.Helper()
	defer time.AfterFunc(15*time.Minute, func() { _ = b.command.Process.Kill() }).Stop()
	for b.lines.Scan() {
		fmt.Fprintln(&b.seen, b.lines.Text())
		if found := regexp.MustCompile(pattern).FindStringSubmatch(b.lines.Text()); found != nil {
			return found
		}
	}
	require.FailNow(t, "the command ended before it printed "+pattern, b.seen.String())
	return nil
}

func (b *background) interrupt() (code int) {
	_ = b.command.Process.Signal(os.Interrupt)
	for b.lines.Scan() {
		fmt.Fprintln(&b.seen, b.lines.Text())
	}
	_ = b.command.Wait()
	return b.command.ProcessState.ExitCode()
}

// up returns the kubeconfig of a local cluster that lasts as long as the test.
func up(t testing.TB, dir string, args ...string) string {
	t.Helper()
	cluster := startInBackground(t, dir, append([]string{"up"}, args...)...)
	kubeconfig := cluster.waitFor(t, `^export KUBECONFIG=(.*)`)[1]
	t.Cleanup(func() {
		assert.Zero(t, cluster.interrupt(), cluster.seen.String())
		assert.NoDirExists(t, filepath.Dir(kubeconfig))
	})
	return kubeconfig
}

func clientOf(t testing.TB, kubeconfig string) *kube.Client {
	t.Helper()
	client, _, err := cluster.Existing{Kubeconfig: kubeconfig}.Connect()
	require.NoError(t, err)
	return client
}

// configMapIs returns a scenario that passes if the value equals params.wanted, which is "one" by default.
func configMapIs(value string) string {
	return `
description: d
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {key: "` + value + `"}}
  - expect: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {key: "${{ params.?wanted.orValue('one') }}"}}
    timeout: 1s
`
}

func TestWrongInputExitsWithTwo(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{
		"good/scenario.yaml": configMapIs("one"),
		"bad/scenario.yaml":  "description: d\nsteps:\n  - expcet: x.yaml\n",
		"other/map.yaml":     "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}",
		"tab/queue.yaml":     "apiVersion: v1\nmetadata:\n\tname: c\n",
		"jobs.csv":           "name,namespace,queue,submitted,duration,priority\na,default,q,0,60,\n",
		"typos.csv":          "name,namespace,queue,submitted,duration,priority\na,default,q,0,60,urgent\nb,other,q,0,60,\n",
		"queue.yaml":         "{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: q}}",
	})
	for args, want := range map[string]string{
		"":                                         "Available Commands",
		"--scenarios=good":                         "unknown flag: --scenarios; see seatrial --help",
		"-test.run=x":                              "unknown flag: -test.run",
		"run good -test.run=x":                     "unknown flag: -test.run",
		"run good --budget 1m":                     "--budget needs a search",
		"up ./good":                                "./good has no component",
		"chek":                                     "check",
		"run --no-such-flag":                       "see seatrial run --help",
		"run nowhere":                              "nowhere is no folder",
		"run bad":                                  "bad/scenario.yaml:3:",
		"lint bad":                                 "bad/scenario.yaml:3:",
		"run good --run nothing":                   "matches none of the 1 scenarios",
		"run good --simulate --kind":               "--simulate and --kind mean different targets",
		"run good --simulate --real kueue":         "--simulate and --real mean different targets",
		"run good --simulate --clock wall":         "the simulation has no wall clock",
		"run good --kubeconfig missing":            "missing: no such file",
		"run good --simulate":                      "KUBEBUILDER_ASSETS is set",
		"run good --set wanted":                    "want KEY=VALUE",
		"run good --set params.wantd=two":          "no scenario reads it",
		"run good --set params.mnist.epoch=2":      `did you mean "epochs"?`,
		"run good --shard 2/1":                     "want I/N",
		"run good --shard 1/2":                     "a shard would be empty",
		"run good --watch --update":                "--watch does not go with --update",
		"run --run kueue/quota --simulate --watch": "--watch needs scenarios on disk",
		"explore kuberay":                          "has actions and properties for",
		"sweep":                                    "needs --kubeconfig",
		"up kuue":                                  `did you mean "kueue"?`,
		"up mcad appwrapper":                       "cannot share a cluster",
		"new good":                                 "good is not empty",
		"check":                                    "name a file",
		"check nowhere":                            "nowhere: no such file",
		"check other":                              "there is no queue of Kueue or Volcano in other",
		"check tab":                                "tab/queue.yaml:3: this line is indented with a tab",
		"check queue.yaml --nodes queue.yaml":      "queue.yaml:1: want a Node",
		"check queue.yaml --against kueue@latest":  "is not a release of Kueue",
		"check queue.yaml --write good":            "good is not empty",
		"replay jobs.csv":                          "name the queues with --queues",
		"replay good --queues queue.yaml":          "good is a folder",
		"replay typos.csv --queues queue.yaml":     "typos.csv:2: the configuration has no priority class \"urgent\"; none is known\ntypos.csv:3: the configuration has no queue",
		"replay jobs.csv --queues queue.yaml --clock wall":                "a replay needs the virtual clock, because",
		"replay jobs.csv --queues queue.yaml --against nowhere":           "--against: there is no nowhere",
		"replay jobs.csv --queues queue.yaml --checkpoint 0":              "--checkpoint must be above zero",
		"replay jobs.csv --queues queue.yaml --timezone Paris":            "--timezone: unknown time zone",
		"replay jobs.csv --queues queue.yaml --require total.wiat.mean<1": "no such key: wiat",
		"replay jobs.csv --queues queue.yaml --artifacts .":               "would write its own jobs.csv over the trace",
		"replay typos.csv --queues queue.yaml --artifacts .":              "holds jobs.csv, which Seatrial did not write",
		"record": "name the cluster with --kubeconfig",
	} {
		t.Run(args, func(t *testing.T) {
			here := dir
			if strings.Contains(args, "kueue/quota") {
				here = t.TempDir()
			}
			command := programOf(t, commandBinary, here, strings.Fields(args)...)
			// A control plane cannot start.
			command.Env = append(command.Env, "KUBEBUILDER_ASSETS="+dir)
			assert.Contains(t, outputOf(t, 2, command), want)
		})
	}
}

func TestHelpIsShort(t *testing.T) {
	dir := t.TempDir()
	help := exitsWith(t, 0, dir, "help")
	assert.Less(t, strings.Count(help, "\n"), 35)
	assert.NotContains(t, exitsWith(t, 0, dir, "run", "--help"), "another Kueue", "only check describes --real that way")
	assert.NotContains(t, exitsWith(t, 0, dir, "--help"), "panic calling String")
	assert.Regexp(t, `^seatrial .*\n$`, exitsWith(t, 0, dir, "version"))
	assert.Regexp(t, `^seatrial .*\n$`, outputOf(t, 0, programOf(t, commandBinary, dir, "-v")))
	assert.Contains(t, exitsWith(t, 0, dir, "__complete", "up", "ku"), "kuberay")
	assert.Contains(t, exitsWith(t, 0, dir, "list", "--run", "kueue/^quota$"), "1 scenarios with 1 runs")
}

func TestANewScenarioPasses(t *testing.T) {
	dir := t.TempDir()
	exitsWith(t, 0, dir, "new", "mine")
	assert.FileExists(t, filepath.Join(dir, "mine/schema.json"))
	assert.Contains(t, exitsWith(t, 0, dir, "run", "mine", "--simulate"), "[1/1] passed  mine")

	out := exitsWith(t, 1, dir, "run", "mine", "--simulate", "--fault", "kueue/ignore-quota")
	assert.Regexp(t, `(?s)0 passed, 1 failed.*FAILED mine`, out, "failures come last")
	outputOf(t, 1, advised(t, dir, out, "repeat"))
}

func TestUpStartsAUsersOperatorForTheirOwnClient(t *testing.T) {
	operator := plainOperator(t)
	require.NoError(t, os.WriteFile(filepath.Join(operator, "profile.yaml"), []byte("components: {greeter: {settings: {salutation: Ahoy}}}"), 0o644))
	client := clientOf(t, up(t, filepath.Dir(operator), "./"+filepath.Base(operator)))
	greeting := kube.NewObject(kube.Kind{Group: "example.com", Version: "v1", Kind: "Greeting"}, "default", "ada")
	greeting.Object["spec"] = map[string]any{"name": "Ada"}
	_, err := client.Create(t.Context(), greeting)
	require.NoError(t, err)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		written, err := client.CoreV1().ConfigMaps("default").Get(t.Context(), "ada", metav1.GetOptions{})
		require.NoError(c, err)
		assert.Equal(c, "Ahoy, Ada!", written.Data["message"])
	}, time.Minute, 100*time.Millisecond)
}

func TestShardsMergeOnlyWhenAllAreThere(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{"s/a/scenario.yaml": configMapIs("two"), "s/b/scenario.yaml": configMapIs("two"), "s/c/scenario.yaml": configMapIs("two")})
	for _, shard := range []string{"1", "2"} {
		exitsWith(t, 0, dir, "run", "s", "--simulate", "--set", "params.wanted=two", "--shard", shard+"/2", "--artifacts", shard)
	}
	exitsWith(t, 0, dir, "merge", "1", "2")
	assert.Equal(t, "3 passed, 0 failed, 0 known failures, 0 skipped", readReport(t, dir).Totals())
	assert.Contains(t, exitsWith(t, 1, dir, "merge", "1"), "missing shards: 2/2")
	assert.Equal(t, report.Failed, readReport(t, dir).Verdict())
}

func TestWatchRunsWhatWasSaved(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{"s/a/scenario.yaml": configMapIs("one"), "s/b/scenario.yaml": configMapIs("one")})
	save := func(text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "s/b/scenario.yaml"), []byte(text), 0o644))
	}
	watching := startInBackground(t, dir, "run", "s", "--simulate", "--watch")
	watching.waitFor(t, `2 passed`)
	save(configMapIs("two"))
	watching.waitFor(t, `\[1/1\] failed +b`)
	save("steps: [")
	watching.waitFor(t, `s/b/scenario.yaml:1:`)
	save(configMapIs("one"))
	watching.waitFor(t, `\[1/1\] passed +b`)
	watching.waitFor(t, `watching for saved files`)
	assert.Zero(t, watching.interrupt(), watching.seen.String())
}

func TestPauseHoldsAFailedScenario(t *testing.T) {
	for _, target := range []string{"--simulate", "--run-pods"} {
		t.Run(target, func(t *testing.T) {
			if target == "--run-pods" {
				needsEnclosure(t)
			}
			dir := testkit.WriteFiles(t, map[string]string{"s/scenario.yaml": configMapIs("two")})
			paused := startInBackground(t, dir, "run", "s", target, "--pause")
			found := paused.waitFor(t, `kubectl --kubeconfig=(\S+) --namespace=(\S+)`)
			held, err := clientOf(t, found[1]).Get(t.Context(), kube.ConfigMap, found[2], "c")
			require.NoError(t, err)
			assert.Equal(t, "two", kube.Field[string](held, "data", "key"))
			assert.Equal(t, 1, paused.interrupt(), paused.seen.String())
			assert.NoFileExists(t, found[1])
		})
	}
}

func TestDisruptiveScenariosGetAClusterEach(t *testing.T) {
	const text = `
description: d
exclusive: true
cases: [{name: a}, {name: b}]
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}
  - {hold: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}, for: 10m}
`
	running := startInBackground(t, testkit.WriteFiles(t, map[string]string{"s/scenario.yaml": text}), "run", "s", "--clusters=2", "--clock=wall")
	first := running.waitFor(t, `\] s/(a|b): `)[1]
	running.waitFor(t, `\] s/[^`+first+`]: `)
	assert.NotContains(t, running.seen.String(), "waiting for its turn")
}

func TestAnAddedClusterHasOnlyTheComponentsOfItsScenarios(t *testing.T) {
	const apply = "\nsteps:\n  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}\n"
	dir := testkit.WriteFiles(t, map[string]string{
		"s/component.yaml":       "name: counted\ncontrollers: [{deployment: counted, binary: controller, local: {}}]\n",
		"s/controller":           "#!/bin/sh\necho started >>\"$0.log\"\nexec sleep 3600\n",
		"s/shares/scenario.yaml": "description: d\nneeds: [counted]" + apply + "  - {hold: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}, for: 10m}\n",
		"s/alone/scenario.yaml":  "description: d\nexclusive: true" + apply + "  - expect: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}\n",
	})
	running := startInBackground(t, dir, "run", "s", "--clusters=2")
	running.waitFor(t, `passed +\S*alone`)
	starts, err := os.ReadFile(filepath.Join(dir, "s", "controller.log"))
	require.NoError(t, err)
	assert.Equal(t, "started\n", string(starts))
}

func TestReleasesAreBuiltBeforeAnyScenarioBegins(t *testing.T) {
	const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}"
	dir := testkit.WriteFiles(t, map[string]string{
		"bin/go":                  "#!/bin/sh\nbasename \"$PWD\" >>\"$0.log\"\n",
		"s/component.yaml":        "name: old\ncontrollers: [{deployment: old, binary: controller, local: {}}]\nreleases: {previous: {source: named}, oldest: {source: unnamed}}\n",
		"s/controller":            "#!/bin/sh\nexec sleep 3600\n",
		"s/named/main.go":         "",
		"s/unnamed/main.go":       "",
		"s/first/scenario.yaml":   "description: d\nsteps:\n  - apply: " + configMap + "\n  - {hold: " + configMap + ", for: 10m}\n",
		"s/upgrade/scenario.yaml": "description: d\nneeds: [old]\nsteps:\n  - {restart: old, with: {release: previous}}\n  - apply: " + configMap + "\n  - expect: " + configMap + "\n",
	})
	_, err := commandBinary()
	require.NoError(t, err, "the command needs the real go")
	t.Setenv("PATH", filepath.Join(dir, "bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	running := startInBackground(t, dir, "run", "s", "--clusters=1")
	running.waitFor(t, `\] \S*first: `)
	built, err := os.ReadFile(filepath.Join(dir, "bin", "go.log"))
	require.NoError(t, err)
	assert.Equal(t, "named\n", string(built))
}

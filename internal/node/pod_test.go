package node_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/node"
	"github.com/seatrial-k8s/seatrial/internal/node/pretend"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// anyNode admits every pod. It has one ConfigMap, named settings, with the key level.
type anyNode struct{ released int }

func (*anyNode) Admit(*corev1.Pod) error { return nil }

func (n *anyNode) Release(*corev1.Pod) { n.released++ }

func (*anyNode) Keys(kind, _, name string) ([]string, bool) {
	return []string{"level"}, kind == "ConfigMap" && name == "settings"
}

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// history is the life of one pod in virtual time.
type history struct {
	pod  *corev1.Pod
	host anyNode
	// lines has a summary of each new status, with its time.
	lines  []string
	events []string
	ended  time.Duration
}

// play runs a pod for a virtual minute, and deletes it at deleteAt unless that is 0. It also calls Sync at the needless moments.
func play(pod *corev1.Pod, deleteAt time.Duration, needless ...time.Duration) *history {
	h := &history{pod: pod}
	life := node.NewPod(pod.DeepCopy(), pretend.Runner{Node: &h.host, Pod: pod}, node.Options{})
	last := ""
	for now := time.Duration(0); now <= time.Minute && !capacity.Finished(pod); {
		if deleteAt > 0 && now == deleteAt {
			pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = &metav1.Time{}, pod.Spec.TerminationGracePeriodSeconds
		}
		result := life.Sync(pod, epoch.Add(now))
		life.SetStatus(pod, epoch.Add(now))
		for _, event := range result.Events {
			h.events = append(h.events, event.Reason)
		}
		if line := summarize(pod); line != last {
			h.lines, last, h.ended = append(h.lines, fmt.Sprint(now, " ", line)), line, now
		}
		next := time.Hour
		if !result.Next.IsZero() {
			next = result.Next.Sub(epoch)
		}
		for _, moment := range append(needless, deleteAt) {
			if moment > now {
				next = min(next, moment)
			}
		}
		now = next
	}
	return h
}

func summarize(pod *corev1.Pod) string {
	words := []string{string(pod.Status.Phase) + pod.Status.Reason}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			words = append(words, "ready")
		}
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		state := "up"
		if c.State.Waiting != nil {
			state = c.State.Waiting.Reason
		} else if c.State.Terminated != nil {
			state = fmt.Sprint(c.State.Terminated.ExitCode)
		}
		words = append(words, c.Name+"="+state+strings.Repeat("+", int(c.RestartCount)))
	}
	return strings.Join(words, " ")
}

// newPod has the restart policy Never and a grace period of 30 seconds, unless the spec says otherwise.
func newPod(t require.TestingT, annotations, spec string) *corev1.Pod {
	pod := &corev1.Pod{Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(30))}}
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+annotations+"}"), &pod.Annotations))
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &pod.Spec))
	return pod
}

// In the wanted lines, each + is one restart, and a number is an exit code.
func TestLifeCycle(t *testing.T) {
	const (
		plain   = "containers: [{name: c}]"
		running = "0s Running ready c=up"
		fails   = `exec: {command: ["false"]}`
	)
	for name, tc := range map[string]struct {
		annotations, spec string
		deleteAt          time.Duration
		want, events      []string
	}{
		"an unknown program keeps running": {spec: plain, want: []string{running}},
		"a pod ends with its last container": {
			spec: `containers: [{name: a, command: [sleep, "2"]}, {name: b, command: [sleep, "5"]}]`,
			want: []string{"0s Running ready a=up b=up", "2s Running a=0 b=up", "5s Succeeded a=0 b=0"},
		},
		"a command that fails at once is never ready": {spec: `containers: [{name: c, command: ["false"]}]`, want: []string{"0s Failed c=1"}},
		"runs-for keeps the command's exit code": {
			annotations: "seatrial.test/runs-for: 4s", spec: "containers: [{name: c, command: [sh, -c, train; exit 3]}]", want: []string{running, "4s Failed c=3"},
		},
		"restarts back off": {
			spec: "restartPolicy: OnFailure, containers: [{name: c, command: [sh, -c, sleep 15; exit 3]}]",
			want: []string{
				running, "15s Running c=3", "15s Running ready c=up+", "30s Running c=3+", "30s Running c=CrashLoopBackOff+",
				"40s Running ready c=up++", "55s Running c=3++", "55s Running c=CrashLoopBackOff++",
			},
			events: []string{"BackOff", "BackOff"},
		},
		"Always restarts after a success": {
			spec: `restartPolicy: Always, containers: [{name: c, command: [sleep, "40"]}]`, want: []string{running, "40s Running c=0", "40s Running ready c=up+"},
		},
		"a container's own rule": {
			spec: "containers: [{name: c, command: [sh, -c, sleep 40; exit 42], restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]}]",
			want: []string{running, "40s Running c=42", "40s Running ready c=up+"},
		},
		"init containers run in order": {
			spec: `initContainers: [{name: a, command: [sleep, "2"]}, {name: b, command: [sleep, "3"]}], ` + plain,
			want: []string{"0s Pending a=up b=PodInitializing c=PodInitializing", "2s Pending a=0 b=up c=PodInitializing", "5s Running ready a=0 b=0 c=up"},
		},
		"an init container fails": {spec: `initContainers: [{name: a, command: ["false"]}], ` + plain, want: []string{"0s Failed a=1 c=PodInitializing"}},
		"a sidecar's startup probe comes first": {
			spec: `initContainers: [{name: s, restartPolicy: Always, startupProbe: {tcpSocket: {port: 1}, initialDelaySeconds: 3}}], containers: [{name: c, command: [sleep, "2"]}]`,
			want: []string{"0s Pending s=up c=PodInitializing", "3s Running ready s=up c=up", "5s Succeeded s=137 c=0"},
		},
		"a sidecar stops last": {
			annotations: "seatrial.test/stops-after: 5s", spec: "initContainers: [{name: s, restartPolicy: Always}], " + plain, deleteAt: time.Second,
			want: []string{"0s Running ready s=up c=up", "6s Failed s=137 c=143"},
		},
		"deleted": {spec: plain, deleteAt: time.Second, want: []string{running, "1s Failed c=137"}},
		"deleted while it initializes": {
			spec: "initContainers: [{name: a, command: [sleep, infinity]}], " + plain, deleteAt: time.Second,
			want: []string{"0s Pending a=up c=PodInitializing", "1s Failed a=137 c=PodInitializing"},
		},
		"the hook comes before SIGTERM": {
			annotations: "seatrial.test/stops-after: 5s", spec: "containers: [{name: c, lifecycle: {preStop: {sleep: {seconds: 20}}}}]", deleteAt: time.Second,
			want: []string{running, "26s Failed c=143"},
		},
		"the grace period ends a hook": {
			spec: `containers: [{name: c, lifecycle: {preStop: {exec: {command: [sleep, "300"]}}}}]`, deleteAt: time.Second, want: []string{running, "31s Failed c=137"},
		},
		"a terminating pod completes": {
			annotations: "seatrial.test/stops-after: never", spec: `containers: [{name: c, command: [sleep, "9"]}]`, deleteAt: time.Second,
			want: []string{running, "9s Succeeded c=0"},
		},
		"a deadline":  {spec: "activeDeadlineSeconds: 7, " + plain, want: []string{running, "7s FailedDeadlineExceeded c=137"}, events: []string{"DeadlineExceeded"}},
		"ready late":  {annotations: "seatrial.test/ready-after: 9s", spec: plain, want: []string{"0s Running c=up", "9s Running ready c=up"}},
		"never ready": {annotations: "seatrial.test/ready-after: never", spec: plain, want: []string{"0s Running c=up"}},
		"a gate":      {spec: "readinessGates: [{conditionType: example.com/x}], " + plain, want: []string{"0s Running c=up"}},
		"a threshold of successes": {
			spec: "containers: [{name: c, readinessProbe: {httpGet: {port: 80}, successThreshold: 3, periodSeconds: 5}}]", want: []string{"0s Running c=up", "10s Running ready c=up"},
		},
		"a probe that times out": {
			spec: `containers: [{name: c, readinessProbe: {exec: {command: [sleep, "5"]}}}]`, want: []string{"0s Running c=up"}, events: []string{"Unhealthy"},
		},
		"a port that is not declared": {
			spec: "containers: [{name: c, readinessProbe: {httpGet: {port: web}}}]", want: []string{"0s Running c=up"}, events: []string{"Unhealthy"},
		},
		"another container may listen": {
			spec: "containers: [{name: c, command: [sleep, infinity], readinessProbe: {httpGet: {port: 80}}}, {name: d}]", want: []string{"0s Running ready c=up d=up"},
		},
		"a liveness probe fails": {
			spec: "containers: [{name: c, livenessProbe: {" + fails + ", periodSeconds: 10, failureThreshold: 3}}]", want: []string{running, "20s Failed c=137"}, events: []string{"Unhealthy"},
		},
		"a startup probe fails": {
			spec: "containers: [{name: c, startupProbe: {" + fails + ", periodSeconds: 10, failureThreshold: 2}}]", want: []string{"0s Running c=up", "10s Failed c=137"}, events: []string{"Unhealthy"},
		},
		"postStart takes time": {
			spec: "containers: [{name: c, lifecycle: {postStart: {sleep: {seconds: 4}}}}]", want: []string{"0s Pending c=ContainerCreating", "4s Running ready c=up"},
		},
		"postStart fails": {spec: "containers: [{name: c, lifecycle: {postStart: {" + fails + "}}}]", want: []string{"0s Failed c=137"}, events: []string{"FailedPostStartHook"}},
		"a missing volume": {
			spec: "volumes: [{name: v, secret: {secretName: gone}}], " + plain, want: []string{"0s Pending c=ContainerCreating"}, events: []string{"FailedMount"},
		},
		"a missing key": {
			spec: "containers: [{name: c, env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: gone}}}]}]",
			want: []string{"0s Pending c=CreateContainerConfigError"}, events: []string{"Failed"},
		},
		"root is forbidden": {
			spec: "securityContext: {runAsNonRoot: true, runAsUser: 0}, " + plain, want: []string{"0s Pending c=CreateContainerConfigError"}, events: []string{"Failed"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := play(newPod(t, tc.annotations, tc.spec), tc.deleteAt)
			assert.Equal(t, tc.want, h.lines)
			assert.Equal(t, tc.events, h.events)
		})
	}
}

func drawContainers(t *rapid.T, prefix string, least int, extras ...string) string {
	commands := []string{"serve", "sleep 3", "sleep 7; exit 2", "exit 1", "true", "sleep infinity"}
	extras = append(extras,
		"", "lifecycle: {preStop: {sleep: {seconds: 12}}}", "lifecycle: {postStart: {sleep: {seconds: 2}}}",
		`livenessProbe: {exec: {command: ["false"]}, periodSeconds: 4, failureThreshold: 2}`,
	)
	var containers []string
	for i := range rapid.IntRange(least, 3).Draw(t, prefix) {
		command, extra := rapid.SampledFrom(commands).Draw(t, "command"), rapid.SampledFrom(extras).Draw(t, "extra")
		containers = append(containers, fmt.Sprintf("{name: %s%d, command: [sh, -c, %q], %s}", prefix, i, command, extra))
	}
	return "[" + strings.Join(containers, ", ") + "]"
}

func TestEveryDeletedPodEndsWithinItsGracePeriod(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		seconds := func(label string, least, most int) time.Duration {
			return time.Duration(rapid.IntRange(least, most).Draw(t, label)) * time.Second
		}
		grace, deleteAt := seconds("grace", 0, 25), seconds("deleteAt", 1, 30)
		pod := newPod(t, fmt.Sprint("seatrial.test/stops-after: ", seconds("stopsAfter", 0, 40)), fmt.Sprintf(
			"restartPolicy: %s, terminationGracePeriodSeconds: %d, initContainers: %s, containers: %s",
			rapid.SampledFrom([]string{"Always", "OnFailure", "Never"}).Draw(t, "policy"), grace/time.Second,
			drawContainers(t, "init", 0, "restartPolicy: Always", "restartPolicy: Always"), drawContainers(t, "main", 1),
		))
		again := play(pod.DeepCopy(), deleteAt, seconds("needless", 1, 40), seconds("needless", 1, 40))
		h := play(pod, deleteAt)
		require.True(t, capacity.Finished(pod), h.lines)
		require.LessOrEqual(t, h.ended, deleteAt+grace)
		require.NotContains(t, summarize(pod), "=up")
		require.Equal(t, 1, h.host.released)
		require.Equal(t, h.lines, again.lines, "a needless Sync changes nothing")
	})
}

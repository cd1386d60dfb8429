package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/engine/evidence"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

const (
	maxLogBytes      = 16 << 20
	localLogInterval = 200 * time.Millisecond
)

// runLogs waits until the pods match the step's objects, and then until each one's log matches. It keeps the logs as evidence.
func runLogs(ctx context.Context, e *execution, step *scenario.Step, vars expr.Vars) error {
	timeout, err := step.Timeout.Eval(vars, e.options.Profile.Timeouts.Step.Time())
	if err != nil {
		return err
	}
	source, pattern, err := logPattern(step, vars)
	if err != nil {
		return err
	}
	searchCtx, cancel := clock.WithTimeout(ctx, timeout)
	defer cancel()
	if err := runExpect(ctx, e, step, vars); err != nil {
		return err
	}
	selections, err := e.resolver.selections(ctx, step.Objects, vars)
	if err != nil {
		return err
	}
	defer e.session.announcef("waiting for a log that matches %s", source)()
	for _, s := range selections {
		pods := e.resolver.selected(s)
		if len(pods) == 0 {
			return hook.Failf("there is no %s any more", s)
		}
		for _, pod := range pods {
			if _, isLocal := localLog(e.session, pod); !isLocal && !e.session.cluster.Info().RunsContainers {
				e.warn(step.Pos, "the log of %s was not read, because no containers run on this cluster", kube.Describe(pod))
				continue
			}
			log, matched, err := searchAnyLog(searchCtx, e.session, pod, pattern)
			e.evidence.Save("logs/"+pod.GetName()+".log", log)
			if err != nil {
				return fmt.Errorf("cannot read the log of %s: %w", kube.Describe(pod), err)
			}
			if !matched {
				message := fmt.Sprintf("the log of %s does not match %s; it ends:\n%s", kube.Describe(pod), source, evidence.Tail(log, 10))
				return &hook.Failure{Message: message, Objects: []*kube.Object{pod}}
			}
		}
	}
	return nil
}

// localLog returns the log of a controller that runs as a process of this machine, and false for any other pod.
func localLog(s *Session, pod *kube.Object) ([]byte, bool) {
	if local, ok := s.sandbox.(LocalLogs); ok {
		return local.PodLog(pod)
	}
	return nil, false
}

// searchAnyLog reads a pod's log until it matches or the context ends.
func searchAnyLog(ctx context.Context, s *Session, pod *kube.Object, pattern *regexp.Regexp) (log []byte, matched bool, err error) {
	if _, isLocal := localLog(s, pod); !isLocal {
		return searchLog(ctx, s.Client(), pod, pattern)
	}
	for isLast := false; ; isLast = clock.Sleep(ctx, localLogInterval) != nil {
		log, _ = localLog(s, pod)
		if matched = pattern.Match(log); matched || isLast {
			return log, matched, nil
		}
	}
}

// checkLogsStep validates a logs step on a cluster where no containers run. The regular expression must compile, and each selector must find a pod.
// The pod need not match the other fields, because those may depend on a running container.
// If the scenario may have skipped the pod on purpose, only a likely typo is an error.
// The result is true if the step can run anyway, because it selects the pod of a real controller, whose log is local.
func checkLogsStep(ctx context.Context, e *execution, step *scenario.Step, vars expr.Vars) (readable bool, _ error) {
	timeout, err := step.Timeout.Eval(vars, e.options.Profile.Timeouts.Step.Time())
	if err != nil {
		return false, err
	}
	if _, _, err := logPattern(step, vars); err != nil {
		return false, err
	}
	selections, err := e.resolver.selections(ctx, step.Objects, vars)
	if err != nil {
		return false, err
	}
	for _, s := range selections {
		if e.mayLackPods {
			e.vacuity.AddOptional(s)
			continue
		}
		describe := func() string { return "waiting for a " + s.String() }
		found, err := e.session.Wait(ctx, timeout, describe, func() (bool, error) { return s.EverSelected(), nil })
		if err != nil {
			return false, err
		}
		if !found {
			return false, hook.Failf("%s\n  %s", e.session.timeoutMessage(timeout), s.DescribeNone())
		}
		for _, pod := range e.resolver.selected(s) {
			_, isLocal := localLog(e.session, pod)
			readable = readable || isLocal
		}
	}
	return readable, nil
}

func logPattern(step *scenario.Step, vars expr.Vars) (source string, _ *regexp.Regexp, err error) {
	source, err = expr.RenderText(step.Pattern, vars)
	if err != nil {
		return "", nil, err
	}
	pattern, err := regexp.Compile("(?m)" + source)
	return source, pattern, err
}

// searchLog follows the log of a pod's main container until the log matches, the pod finishes or the context ends.
func searchLog(ctx context.Context, client kubernetes.Interface, pod *kube.Object, pattern *regexp.Regexp) (log []byte, matched bool, err error) {
	pods := client.CoreV1().Pods(pod.GetNamespace())
	options := &corev1.PodLogOptions{Container: mainContainer(pod), Follow: true}
	var permanent error
	_ = kube.Retry(ctx, func() error {
		state, err := pods.Get(ctx, pod.GetName(), metav1.GetOptions{})
		var stream io.ReadCloser
		if err == nil {
			stream, err = pods.GetLogs(pod.GetName(), options).Stream(ctx)
		}
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			permanent = err
			return nil
		}
		if err != nil {
			return err
		}
		defer stream.Close()
		log, matched, err = readUntil(io.LimitReader(stream, maxLogBytes), pattern)
		if matched || err == nil && (state.Status.Phase == corev1.PodSucceeded || state.Status.Phase == corev1.PodFailed) {
			return nil
		}
		return errors.New("no match yet")
	})
	return log, matched, permanent
}

func readUntil(stream io.Reader, pattern *regexp.Regexp) (log []byte, matched bool, err error) {
	chunk := make([]byte, 1<<20)
	for {
		n, err := stream.Read(chunk)
		log = append(log, chunk[:n]...)
		if pattern.Match(log) {
			return log, true, nil
		}
		if errors.Is(err, io.EOF) {
			return log, false, nil
		}
		if err != nil {
			return log, false, err
		}
	}
}

// mainContainer returns the container that kubectl logs would pick.
func mainContainer(pod *kube.Object) string {
	containers := evidence.ContainersOf(pod, "containers")
	if name := pod.GetAnnotations()["kubectl.kubernetes.io/default-container"]; slices.Contains(containers, name) {
		return name
	}
	return containers[0]
}

package appwrapper

import corev1 "k8s.io/api/core/v1"

type phase string

const (
	suspended   phase = "Suspended"
	resuming    phase = "Resuming"
	running     phase = "Running"
	suspending  phase = "Suspending"
	succeeded   phase = "Succeeded"
	failed      phase = "Failed"
	terminating phase = "Terminating"
)

// census counts what exists of an AppWrapper, and what should.
type census struct {
	components, wantedComponents int
	pods                         map[corev1.PodPhase]int64
	wantedPods                   int64
}

func (c census) allPods() (total int64) {
	for _, pods := range c.pods {
		total += pods
	}
	return total
}

func (c census) isEmpty() bool { return c.components == 0 && c.allPods() == 0 }

func (c census) podsReady() bool {
	return c.pods[corev1.PodRunning]+c.pods[corev1.PodSucceeded] >= c.wantedPods
}

func nextPhase(now phase, suspend bool, c census) phase {
	switch {
	case now == "", now == suspending && c.isEmpty():
		return suspended
	case now == suspended && !suspend:
		return resuming
	case now != resuming && now != running:
	case suspend:
		return suspending
	case now == resuming && c.components == c.wantedComponents:
		return running
	case now == resuming:
	case c.components < c.wantedComponents:
		return failed
	case c.pods[corev1.PodSucceeded] >= c.wantedPods && c.pods[corev1.PodSucceeded] == c.allPods():
		return succeeded
	}
	return now
}

// holdsQuota is true from before the first component is created until the last pod has ended.
func holdsQuota(p phase, c census) bool {
	return p == resuming || p == running || p != suspended && p != succeeded && !c.isEmpty()
}

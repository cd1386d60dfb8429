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

// resourceCounts holds how many of an AppWrapper's components and pods exist, and how many should.
type resourceCounts struct {
	components, wantedComponents int
	pods                         map[corev1.PodPhase]int64
	wantedPods                   int64
}

func (c resourceCounts) allPods() (total int64) {
	for _, pods := range c.pods {
		total += pods
	}
	return total
}

func (c resourceCounts) isEmpty() bool { return c.components == 0 && c.allPods() == 0 }

func (c resourceCounts) podsReady() bool {
	return c.pods[corev1.PodRunning]+c.pods[corev1.PodSucceeded] >= c.wantedPods
}

func nextPhase(current phase, suspend bool, c resourceCounts) phase {
	switch {
	case current == "", current == suspending && c.isEmpty():
		return suspended
	case current == suspended && !suspend:
		return resuming
	case current != resuming && current != running:
		// The other phases are final, or wait for one of the cases above.
	case suspend:
		return suspending
	case current == resuming && c.components == c.wantedComponents:
		return running
	case current == resuming:
	// Some components are yet to be created.
	case c.components < c.wantedComponents:
		// A component was deleted while the AppWrapper was running.
		return failed
	case c.pods[corev1.PodSucceeded] >= c.wantedPods && c.pods[corev1.PodSucceeded] == c.allPods():
		return succeeded
	}
	return current
}

// holdsQuota reports whether an AppWrapper holds quota. It does from before the first component is created until the last pod has ended.
func holdsQuota(p phase, c resourceCounts) bool {
	return p == resuming || p == running || p != suspended && p != succeeded && !c.isEmpty()
}

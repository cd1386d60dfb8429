# The release of Kueue that its fake is modelled on. kueue/upgrade then starts from v0.17.0.
components:
  kueue:
    version: v0.17.8
    releases:
      previous: {version: v0.17.0}
# docs/defects.md describes these defects.
knownFailures:
  - scenario: kueue/flavor-edit
    step: the Job starts
    message: "spec.suspend: want false"
    reason: Waiting work is not tried again when a flavor changes (kubernetes-sigs/kueue#13670).
  - scenario: kueue/terminating-queue/condition
    step: it says that it is terminating
    reason: The status of a ClusterQueue stands still once its deletion begins (kubernetes-sigs/kueue#13676).
  - scenario: kueue/terminating-queue/counts
    step: nothing is counted as waiting
    message: "status.pendingWorkloads: want 0, got 1"
    reason: The status of a ClusterQueue stands still once its deletion begins (kubernetes-sigs/kueue#13676).
  - scenario: kueue/topology-requeue
    step: the Job starts
    message: "spec.suspend: want false"
    reason: Waiting work is not tried again when an unqueued pod leaves its node (kubernetes-sigs/kueue#8653).
  - scenario: kueue/no-victim-then-borrow/prefers-preemption
    step: the second Job borrows from the pool
    reason: A flavor without a victim is preferred to one that fits by borrowing (kubernetes-sigs/kueue#13607).
  - scenario: kueue/pod-group-name
    step: the pod waits and the Job runs on
    reason: A pod group takes over a Job's Workload of the same name (kubernetes-sigs/kueue#14617).
  - scenario: ray/invalid-job
    step: the next Job gets the quota
    message: "spec.suspend: want false"
    reason: A RayJob that has failed KubeRay's validation keeps its quota (kubernetes-sigs/kueue#13413).
  - scenario: kueue/configuration
    step: slices count as CPU, licences not at all, and the label is copied
    message: 'resourceUsage.cpu: want "16m", got "10m"'
    reason: A Job's own request may replace what a transformation adds to the same resource (kubernetes-sigs/kueue#14032).
    intermittent: true
knownFindings:
  kueue/local-queue-status: A LocalQueue does not count a Workload while Kueue tries it, and nothing corrects that.

# The scenarios in this folder show defects of the default releases. They are races, and repeat their steps to give each more chances.
knownFailures:
  - scenario: local-queue-count
    step: each LocalQueue counts it too
    message: "status.pendingWorkloads: want 1, got 0"
    reason: A LocalQueue does not count a Workload while Kueue tries it, and nothing corrects that.
    intermittent: true
  - scenario: terminating-queue-restart
    step: they still wait
    message: "spec.suspend: want true, got false"
    reason: After a restart, the scheduler can see a terminating ClusterQueue before it is marked as such.
    intermittent: true
  - scenario: cohort-restart
    step: they still wait
    message: "spec.suspend: want true, got false"
    reason: After a restart, the scheduler can admit work before it knows every ClusterQueue and Cohort.
    intermittent: true
  - scenario: ray-worker-count
    step: the RayCluster counts it
    message: "status.readyWorkerReplicas: want 1"
    reason: KubeRay compares a new status with the one in its cache, which may not yet have its own last write.
    intermittent: true

description: The timestamps of a pod that is created late are in the right order.
steps:
  - hold: {apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}
    for: 3s
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p, finalizers: [example.com/hold]}
      spec:
        containers: [{name: c, image: i}]
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Running}}
    check: self.status.conditions.all(c, timestamp(c.lastTransitionTime) >= timestamp(self.metadata.creationTimestamp))
  - hold: {apiVersion: v1, kind: Pod, status: {phase: Running}}
    for: 3s
  - delete: {apiVersion: v1, kind: Pod}
    wait: false
  - expect: {apiVersion: v1, kind: Pod}
    check: has(self.metadata.deletionTimestamp) && self.metadata.deletionGracePeriodSeconds == 0 && timestamp(self.metadata.deletionTimestamp) > timestamp(self.status.startTime)
  - patch: {apiVersion: v1, kind: Pod, metadata: {finalizers: null}}

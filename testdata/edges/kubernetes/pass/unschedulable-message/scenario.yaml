description: The condition of a pod that is too large names each insufficient resource, and says that preemption cannot help.
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p}
      spec:
        containers: [{name: c, image: i, resources: {requests: {cpu: 99, memory: 99Gi}}}]
  - expect: {apiVersion: v1, kind: Pod, status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}}
    check: >-
      self.status.conditions[0].message == "0/3 nodes are available: 3 Insufficient cpu, 3 Insufficient memory. " +
      "no new claims to deallocate, preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling."
    timeout: 10s

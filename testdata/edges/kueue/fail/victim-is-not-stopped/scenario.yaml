description: A preempted Job has an event that says that it was stopped.
needs: [kueue]
steps:
  - apply:
      - apiVersion: kueue.x-k8s.io/v1beta2
        kind: ResourceFlavor
        metadata: {name: "${{ id }}"}
      - apiVersion: kueue.x-k8s.io/v1beta2
        kind: ClusterQueue
        metadata: {name: "${{ id }}"}
        spec:
          namespaceSelector: {}
          preemption: {withinClusterQueue: LowerPriority}
          resourceGroups:
            - coveredResources: [cpu]
              flavors:
                - {name: "${{ id }}", resources: [{name: cpu, nominalQuota: 10m}]}
      - apiVersion: kueue.x-k8s.io/v1beta2
        kind: LocalQueue
        metadata: {name: main}
        spec: {clusterQueue: "${{ id }}"}
  - apply:
      - apiVersion: kueue.x-k8s.io/v1beta2
        kind: WorkloadPriorityClass
        metadata: {name: "${{ id }}-low"}
        value: 1
      - apiVersion: kueue.x-k8s.io/v1beta2
        kind: WorkloadPriorityClass
        metadata: {name: "${{ id }}-high"}
        value: 5
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: a, labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/priority-class: "${{ id }}-low"}}
      spec:
        template:
          spec:
            restartPolicy: Never
            terminationGracePeriodSeconds: 1
            containers: [{name: main, image: "${{ images.base }}", command: [sleep, "infinity"], resources: {requests: {cpu: 10m}}}]
  - expect:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: a}
      status: {ready: 1}
    timeout: 30s
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: b, labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/priority-class: "${{ id }}-high"}}
      spec:
        template:
          spec:
            restartPolicy: Never
            terminationGracePeriodSeconds: 1
            containers: [{name: main, image: "${{ images.base }}", command: [sleep, "infinity"], resources: {requests: {cpu: 10m}}}]
  - expect:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: b}
      status: {ready: 1}
    timeout: 30s
  - hold:
      apiVersion: v1
      kind: Event
      reason: Stopped
      involvedObject: {kind: Job}
    count: 0
    neverExists: true
    for: 2s

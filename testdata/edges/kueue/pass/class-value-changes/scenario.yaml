description: A priority class's new value reaches a waiting Workload, which then preempts.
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
      metadata: {name: a, labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/priority-class: "${{ id }}-high"}}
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
      metadata: {name: b, labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/priority-class: "${{ id }}-low"}}
      spec:
        template:
          spec:
            restartPolicy: Never
            terminationGracePeriodSeconds: 1
            containers: [{name: main, image: "${{ images.base }}", command: [sleep, "infinity"], resources: {requests: {cpu: 10m}}}]
  - expect:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: Workload
      metadata: {ownerReferences: [{name: b}]}
      status: {conditions: [{type: QuotaReserved, status: "False", reason: Pending}]}
    count: 1
    timeout: 30s
  - apply:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: WorkloadPriorityClass
      metadata: {name: "${{ id }}-low"}
      value: 9
  - expect:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: b}
      status: {ready: 1}
    timeout: 30s

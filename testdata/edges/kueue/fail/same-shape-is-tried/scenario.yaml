description: Kueue does not try a Workload of the same shape as one that did not fit.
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
          resourceGroups:
            - coveredResources: [cpu]
              flavors:
                - {name: "${{ id }}", resources: [{name: cpu, nominalQuota: 10m}]}
      - apiVersion: kueue.x-k8s.io/v1beta2
        kind: LocalQueue
        metadata: {name: main}
        spec: {clusterQueue: "${{ id }}"}
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: a, labels: {kueue.x-k8s.io/queue-name: main}}
      spec:
        template:
          spec:
            restartPolicy: Never
            terminationGracePeriodSeconds: 1
            containers: [{name: main, image: "${{ images.base }}", command: [sleep, "infinity"], resources: {requests: {cpu: 20m}}}]
  - expect:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: Workload
      metadata: {ownerReferences: [{name: a}]}
      status: {conditions: [{type: QuotaReserved, status: "False"}]}
    count: 1
    timeout: 30s
  # Kueue orders Workloads by their creation time in whole seconds, and then by UID. Without this wait, it may try b
  # before a when it tries the waiting Workloads again, which it does a second after the ClusterQueue is made.
  - hold:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: Workload
      metadata: {ownerReferences: [{name: a}]}
      status: {conditions: [{type: QuotaReserved, status: "False"}]}
    count: 1
    for: 2s
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: b, labels: {kueue.x-k8s.io/queue-name: main}}
      spec:
        template:
          spec:
            restartPolicy: Never
            terminationGracePeriodSeconds: 1
            containers: [{name: main, image: "${{ images.base }}", command: [sleep, "infinity"], resources: {requests: {cpu: 20m}}}]
  - expect:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: Workload
      metadata: {ownerReferences: [{name: b}]}
      status: {conditions: [{type: QuotaReserved, status: "False"}]}
    count: 1
    timeout: 3s

description: Kueue records each stage of a Job that runs and ends.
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
            containers: [{name: main, image: "${{ images.base }}", command: [sleep, "1"], resources: {requests: {cpu: 10m}}}]
  - expect:
      apiVersion: v1
      kind: Event
      reason: CreatedWorkload
      involvedObject: {kind: Job}
    count: 1
    timeout: 30s
  - expect:
      apiVersion: v1
      kind: Event
      reason: QuotaReserved
      involvedObject: {kind: Workload}
    count: 1
    timeout: 30s
  - expect:
      apiVersion: v1
      kind: Event
      reason: Admitted
      involvedObject: {kind: Workload}
    count: 1
    timeout: 30s
  - expect:
      apiVersion: v1
      kind: Event
      reason: Started
      involvedObject: {kind: Job}
    count: 1
    timeout: 30s

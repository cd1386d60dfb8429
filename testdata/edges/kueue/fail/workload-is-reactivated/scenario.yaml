description: A Workload without a job never completes its eviction, so it is not admitted anew when it is active again.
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
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: Workload
      metadata: {name: w}
      spec:
        queueName: main
        podSets:
          - count: 1
            template:
              spec:
                restartPolicy: Never
                terminationGracePeriodSeconds: 1
                containers: [{name: main, image: "${{ images.base }}", command: [sleep, "infinity"], resources: {requests: {cpu: 10m}}}]
  - expect:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: Workload
      metadata: {name: w}
      status: {conditions: [{type: Admitted, status: "True"}]}
    timeout: 30s
  - patch:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: Workload
      metadata: {name: w}
      spec: {active: false}
  - expect:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: ClusterQueue
      metadata: {name: "${{ id }}"}
      status: {admittedWorkloads: 0}
    timeout: 30s
  - patch:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: Workload
      metadata: {name: w}
      spec: {active: true}
  - expect:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: Workload
      metadata: {name: w}
      status: {conditions: [{type: Admitted, status: "True"}, {type: Evicted, status: "False", reason: QuotaReserved}]}
    timeout: 30s

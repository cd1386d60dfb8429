description: A drained Workload is requeued when its queue restarts, even if it no longer fits.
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
            containers: [{name: main, image: "${{ images.base }}", command: [sleep, "infinity"], resources: {requests: {cpu: 10m}}}]
  - expect:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: a}
      status: {ready: 1}
    timeout: 30s
  - apply:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: ClusterQueue
      metadata: {name: "${{ id }}"}
      spec:
        namespaceSelector: {}
        stopPolicy: HoldAndDrain
        resourceGroups:
          - coveredResources: [cpu]
            flavors:
              - {name: "${{ id }}", resources: [{name: cpu, nominalQuota: 5m}]}
  - expect:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: Workload
      metadata: {ownerReferences: [{name: a}]}
      status: {conditions: [{type: Requeued, status: "False", reason: ClusterQueueStopped}]}
    count: 1
    timeout: 30s
  - apply:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: ClusterQueue
      metadata: {name: "${{ id }}"}
      spec:
        namespaceSelector: {}
        stopPolicy: None
        resourceGroups:
          - coveredResources: [cpu]
            flavors:
              - {name: "${{ id }}", resources: [{name: cpu, nominalQuota: 5m}]}
  - expect:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: Workload
      metadata: {ownerReferences: [{name: a}]}
      status: {conditions: [{type: Requeued, status: "True", reason: ClusterQueueRestarted}, {type: Admitted, status: "False"}]}
    count: 1
    timeout: 30s

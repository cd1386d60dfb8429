description: Queues that are written as v1beta1 work, and read the same as v1beta2.
needs: [kueue]
steps:
  - apply:
      - apiVersion: kueue.x-k8s.io/v1beta1
        kind: ResourceFlavor
        metadata: {name: "${{ id }}"}
      - apiVersion: kueue.x-k8s.io/v1beta1
        kind: ClusterQueue
        metadata: {name: "${{ id }}"}
        spec:
          namespaceSelector: {}
          cohort: "${{ id }}"
          flavorFungibility: {whenCanBorrow: Borrow, whenCanPreempt: Preempt}
          resourceGroups:
            - coveredResources: [cpu]
              flavors:
                - {name: "${{ id }}", resources: [{name: cpu, nominalQuota: 10m}]}
      - apiVersion: kueue.x-k8s.io/v1beta1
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
  - expect:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: ClusterQueue
      metadata: {name: "${{ id }}"}
      spec: {cohortName: "${{ id }}", flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: MayStopSearch}}
    timeout: 30s
  - expect:
      apiVersion: kueue.x-k8s.io/v1beta1
      kind: ClusterQueue
      metadata: {name: "${{ id }}"}
      spec: {cohort: "${{ id }}"}
      status: {admittedWorkloads: 1}
    timeout: 30s

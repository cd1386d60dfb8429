description: A running Job whose parallelism changes gets a new Workload.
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
                - {name: "${{ id }}", resources: [{name: cpu, nominalQuota: 20m}]}
      - apiVersion: kueue.x-k8s.io/v1beta2
        kind: LocalQueue
        metadata: {name: main}
        spec: {clusterQueue: "${{ id }}"}
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: a, labels: {kueue.x-k8s.io/queue-name: main}}
      spec:
        parallelism: 1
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
  - patch:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: a}
      spec: {parallelism: 2}
  - expect:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: Workload
      metadata: {ownerReferences: [{name: a}]}
      spec: {podSets: [{count: 2}]}
      status: {conditions: [{type: Admitted, status: "True"}]}
    count: 1
    timeout: 30s
  - expect:
      apiVersion: v1
      kind: Event
      reason: DeletedWorkload
      involvedObject: {kind: Job}
    count: 1
    timeout: 30s

description: What Kueue writes can be read as v1beta1.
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
      apiVersion: kueue.x-k8s.io/v1beta1
      kind: Workload
      metadata: {ownerReferences: [{name: a}]}
      spec: {priorityClassName: "${{ id }}-high", priorityClassSource: kueue.x-k8s.io/workloadpriorityclass}
      status: {conditions: [{type: Admitted, status: "True"}]}
    count: 1
    timeout: 30s
  - expect:
      apiVersion: kueue.x-k8s.io/v1beta1
      kind: LocalQueue
      metadata: {name: main}
      status: {flavorUsage: [{resources: [{name: cpu, total: 10m}]}]}
    timeout: 30s
  - delete:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: a}
  - expect:
      apiVersion: kueue.x-k8s.io/v1beta1
      kind: Workload
    count: 0
    timeout: 30s

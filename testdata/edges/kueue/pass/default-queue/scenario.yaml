description: A LocalQueue named default takes a Job that names none.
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
        metadata: {name: default}
        spec: {clusterQueue: "${{ id }}"}
  - expect:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: LocalQueue
      metadata: {name: default}
      status: {conditions: [{type: Active, status: "True"}]}
    timeout: 30s
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: a}
      spec:
        template:
          spec:
            restartPolicy: Never
            terminationGracePeriodSeconds: 1
            containers: [{name: main, image: "${{ images.base }}", command: [sleep, "infinity"], resources: {requests: {cpu: 10m}}}]
  - expect:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: Workload
      metadata: {ownerReferences: [{name: a}]}
      spec: {queueName: default}
    count: 1
    timeout: 30s

description: The pods of an admitted Job name their pod set and their queues.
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
      apiVersion: v1
      kind: Pod
      metadata: {labels: {kueue.x-k8s.io/podset: main, kueue.x-k8s.io/local-queue-name: main, kueue.x-k8s.io/cluster-queue-name: "${{ id }}"}}
    count: 1
    timeout: 30s

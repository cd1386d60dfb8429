description: A LocalQueue cannot move to another ClusterQueue.
needs: [kueue]
steps:
  - apply:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: LocalQueue
      metadata: {name: main}
      spec: {clusterQueue: "${{ id }}"}
  - reject:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: LocalQueue
      metadata: {name: main}
      spec: {clusterQueue: "${{ id }}-other"}
    message: field is immutable

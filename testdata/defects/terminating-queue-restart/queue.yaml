apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: "${{ id }}-${{ index }}"}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu]
      flavors: [{name: "${{ id }}", resources: [{name: cpu, nominalQuota: 20m}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: "queue-${{ index }}"}
spec: {clusterQueue: "${{ id }}-${{ index }}"}

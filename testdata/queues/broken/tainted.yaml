# Only a pod that asks for a GPU tolerates the larger node of this pool.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: tainted}
spec:
  nodeLabels: {pool: tainted}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: no-gpu}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: tainted
          resources: [{name: cpu, nominalQuota: 24}, {name: memory, nominalQuota: 1Gi}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: no-gpu, namespace: teams}
spec:
  clusterQueue: no-gpu

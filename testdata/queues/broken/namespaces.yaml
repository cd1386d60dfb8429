# One namespace has a ResourceQuota below its quota, and Kueue does not manage the other.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: capped}
spec:
  nodeLabels: {pool: capped}
---
apiVersion: v1
kind: Namespace
metadata: {name: capped, labels: {batch: "yes"}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: cap, namespace: capped}
spec:
  hard: {requests.nvidia.com/gpu: 2}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: capped}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu, memory, nvidia.com/gpu]
      flavors:
        - name: capped
          resources: [{name: cpu, nominalQuota: 8}, {name: memory, nominalQuota: 8Gi}, {name: nvidia.com/gpu, nominalQuota: 8}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: capped, namespace: capped}
spec:
  clusterQueue: capped
---
apiVersion: v1
kind: Namespace
metadata: {name: ignored}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: ignored}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: cpu
          resources: [{name: cpu, nominalQuota: 1}, {name: memory, nominalQuota: 1Gi}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: ignored, namespace: ignored}
spec:
  clusterQueue: ignored

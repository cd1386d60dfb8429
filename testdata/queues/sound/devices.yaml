# Devices on different nodes, and some that only a pod with a GPU reaches. The CPU lies in another resource group.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: mig}
spec:
  nodeLabels: {pool: mig}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: host}
spec:
  nodeLabels: {site: fabric}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: fabric}
spec:
  nodeLabels: {pool: fabric}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: mig}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu, memory, nvidia.com/mig-1g.10gb, nvidia.com/mig-3g.40gb]
      flavors:
        - name: mig
          resources: [{name: cpu, nominalQuota: 16}, {name: memory, nominalQuota: 64Gi}, {name: nvidia.com/mig-1g.10gb, nominalQuota: 7}, {name: nvidia.com/mig-3g.40gb, nominalQuota: 2}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: mig, namespace: teams}
spec:
  clusterQueue: mig
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: fabric}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: host
          resources: [{name: cpu, nominalQuota: 128}, {name: memory, nominalQuota: 512Gi}]
    - coveredResources: [nvidia.com/gpu, vpc.amazonaws.com/efa, hugepages-2Mi]
      flavors:
        - name: fabric
          resources: [{name: nvidia.com/gpu, nominalQuota: 8}, {name: vpc.amazonaws.com/efa, nominalQuota: 8}, {name: hugepages-2Mi, nominalQuota: 2Gi}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: fabric, namespace: teams}
spec:
  clusterQueue: fabric

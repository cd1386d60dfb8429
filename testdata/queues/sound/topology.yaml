# A topology-aware flavor, with DRA devices and a quota for pods. Its Cohorts lend to each other, and only one queue takes its quota back.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata: {name: hall}
spec:
  levels: [{nodeLabel: example.com/rack}, {nodeLabel: kubernetes.io/hostname}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: racks}
spec:
  nodeLabels: {pool: racks}
  topologyName: hall
  tolerations: [{key: nvidia.com/gpu, operator: Exists}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata: {name: north}
spec:
  parentName: campus
  resourceGroups:
    - coveredResources: [cpu, memory, nvidia.com/gpu, gpu]
      flavors:
        - name: racks
          resources: [{name: cpu, nominalQuota: 64}, {name: memory, nominalQuota: 512Gi}, {name: nvidia.com/gpu, nominalQuota: 8}, {name: gpu, nominalQuota: 2}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata: {name: south}
spec:
  parentName: campus
  resourceGroups:
    - coveredResources: [cpu, memory, nvidia.com/gpu, gpu]
      flavors:
        - name: racks
          resources: [{name: cpu, nominalQuota: 64}, {name: memory, nominalQuota: 512Gi}, {name: nvidia.com/gpu, nominalQuota: 8}, {name: gpu, nominalQuota: 2}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: north}
spec:
  namespaceSelector: {}
  cohortName: north
  preemption: {reclaimWithinCohort: Any}
  resourceGroups:
    - coveredResources: [cpu, memory, nvidia.com/gpu, gpu, pods]
      flavors:
        - name: racks
          resources: [{name: cpu, nominalQuota: 0}, {name: memory, nominalQuota: 0}, {name: nvidia.com/gpu, nominalQuota: 0}, {name: gpu, nominalQuota: 0}, {name: pods, nominalQuota: 40}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: north, namespace: teams}
spec:
  clusterQueue: north
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: south}
spec:
  namespaceSelector: {}
  cohortName: south
  resourceGroups:
    - coveredResources: [cpu, memory, nvidia.com/gpu, gpu, pods]
      flavors:
        - name: racks
          resources: [{name: cpu, nominalQuota: 0}, {name: memory, nominalQuota: 0}, {name: nvidia.com/gpu, nominalQuota: 0}, {name: gpu, nominalQuota: 0}, {name: pods, nominalQuota: 40}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: south, namespace: teams}
spec:
  clusterQueue: south

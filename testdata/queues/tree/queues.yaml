{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: reserved}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: spot}, spec: {nodeLabels: {spot: "true"}}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata: {name: company}
spec:
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors: [{name: spot, resources: [{name: cpu, nominalQuota: 20}, {name: memory, nominalQuota: 20Gi}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata: {name: research}
spec:
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors: [{name: spot, resources: [{name: cpu, nominalQuota: 0, borrowingLimit: 7}, {name: memory, nominalQuota: 0}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: lab}
spec:
  cohortName: research
  namespaceSelector: {}
  queueingStrategy: StrictFIFO
  preemption: {reclaimWithinCohort: LowerPriority}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - {name: reserved, resources: [{name: cpu, nominalQuota: 10}, {name: memory, nominalQuota: 10Gi}]}
        - {name: spot, resources: [{name: cpu, nominalQuota: 0}, {name: memory, nominalQuota: 0}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: shop}
spec:
  cohortName: company
  namespaceSelector: {}
  preemption: {reclaimWithinCohort: Any}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - {name: reserved, resources: [{name: cpu, nominalQuota: 8, lendingLimit: 2500m}, {name: memory, nominalQuota: 8Gi, lendingLimit: 0}]}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main, namespace: lab}, spec: {clusterQueue: lab}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main, namespace: shop}, spec: {clusterQueue: shop}}

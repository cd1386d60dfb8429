# Quotas for resources that no node has, a quota that limits nothing, and a queue on hold. The first queue has no LocalQueue.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: plain}
spec:
  nodeLabels: {pool: plain}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: counted}
spec:
  namespaceSelector: {matchLabels: {team: counted}}
  resourceGroups:
    - coveredResources: [cpu, memory, pods, example.com/licence, slots]
      flavors:
        - name: plain
          resources: [{name: cpu, nominalQuota: 100000}, {name: memory, nominalQuota: 16Gi}, {name: pods, nominalQuota: 10}, {name: example.com/licence, nominalQuota: 20}, {name: slots, nominalQuota: 5}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: held}
spec:
  namespaceSelector: {}
  stopPolicy: Hold
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: plain
          resources: [{name: cpu, nominalQuota: 0}, {name: memory, nominalQuota: 0}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: held, namespace: teams}
spec:
  clusterQueue: held

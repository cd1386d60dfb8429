# A queue with `cpu`, in the `cohort` of this index.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: "${{ id }}-${{ with.name }}-${{ index }}"}
spec:
  cohortName: ${{ id }}-${{ with.cohort }}-${{ index }}
  namespaceSelector: {}
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: "${{ id }}", resources: [{name: cpu, nominalQuota: "${{ with.cpu }}"}]}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: "${{ with.name }}-${{ index }}"}
spec: {clusterQueue: "${{ id }}-${{ with.name }}-${{ index }}"}

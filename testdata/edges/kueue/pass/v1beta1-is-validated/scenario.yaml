description: The webhook validates a ClusterQueue that is written as v1beta1.
needs: [kueue]
steps:
  - reject:
      apiVersion: kueue.x-k8s.io/v1beta1
      kind: ClusterQueue
      metadata: {name: "${{ id }}"}
      spec:
        namespaceSelector: {}
        resourceGroups:
          - coveredResources: [cpu]
            flavors:
              - {name: "${{ id }}", resources: [{name: cpu, nominalQuota: -1}]}
    message: must be greater than or equal to 0

description: Kueue rejects each of these ClusterQueues.
needs: [kueue]
cases:
  - name: no-flavors
    spec: {resourceGroups: [{coveredResources: [cpu], flavors: []}]}
    message: "should have at least 1 items"
  - name: flavor-twice
    spec: {resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 1}]}, {name: f, resources: [{name: cpu, nominalQuota: 1}]}]}]}
    message: "Duplicate value"
  - name: flavor-in-two-groups
    spec: {resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 1}]}]}, {coveredResources: [memory], flavors: [{name: f, resources: [{name: memory, nominalQuota: 1}]}]}]}
    message: "flavors[0].name: Duplicate value"
  - name: resource-in-two-groups
    spec: {resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 1}]}]}, {coveredResources: [cpu], flavors: [{name: g, resources: [{name: cpu, nominalQuota: 1}]}]}]}
    message: "coveredResources[0]: Duplicate value"
  - name: resources-out-of-order
    spec: {resourceGroups: [{coveredResources: [memory, cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 1}, {name: memory, nominalQuota: 1}]}]}]}
    message: "must match the name in coveredResources"
  - name: resource-missing
    spec: {resourceGroups: [{coveredResources: [cpu, memory], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 1}]}]}]}
    message: "flavors must have the same number of resources as the coveredResources"
  - name: resource-name
    spec: {resourceGroups: [{coveredResources: ["a b"], flavors: [{name: f, resources: [{name: a b, nominalQuota: 1}]}]}]}
    message: "coveredResources[0]: Invalid value"
  - name: flavor-name
    spec: {resourceGroups: [{coveredResources: [cpu], flavors: [{name: Big_One, resources: [{name: cpu, nominalQuota: 1}]}]}]}
    message: "should match"
  - name: negative-quota
    spec: {resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: -1}]}]}]}
    message: "must be greater than or equal to 0"
  - name: borrows-alone
    spec: {resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 1, borrowingLimit: 1}]}]}]}
    message: "borrowingLimit must be nil when cohort is empty"
  - name: lends-alone
    spec: {resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 1, lendingLimit: 1}]}]}]}
    message: "must be nil when cohort is empty"
  - name: lends-too-much
    spec: {cohortName: c, resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 1, lendingLimit: 2}]}]}]}
    message: "must be less than or equal to the nominalQuota"
  - name: cohort-name
    spec: {cohortName: Team_A}
    message: "should match"
  - name: selector-without-values
    spec: {namespaceSelector: {matchExpressions: [{key: team, operator: In}]}}
    message: "values: Required value"
  - name: selector-operator
    spec: {namespaceSelector: {matchExpressions: [{key: team, operator: Is}]}}
    message: "not a valid selector operator"
  - name: borrows-without-reclaim
    spec: {preemption: {borrowWithinCohort: {policy: LowerPriority}}}
    message: "reclaimWithinCohort=Never and borrowWithinCohort.Policy!=Never"
steps:
  - reject:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: ClusterQueue
      metadata: {name: "${{ id }}"}
      spec: ${{ case.spec }}
    message: ${{ case.message }}

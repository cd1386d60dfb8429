description: The ClusterRole edit has the rules of the roles that it aggregates.
steps:
  - apply: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a}, roleRef: {kind: ClusterRole, name: edit}, subjects: [{kind: ServiceAccount, name: default}]}
  - hold: {apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}
    for: 2s
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}
    as: default

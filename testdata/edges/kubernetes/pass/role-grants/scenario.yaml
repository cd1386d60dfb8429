description: A Role lets a ServiceAccount write what it names, and nothing else.
steps:
  - apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}
  - apply: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a}, rules: [{apiGroups: [""], resources: [configmaps], verbs: [create]}]}
  - apply: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a}, roleRef: {kind: Role, name: a}, subjects: [{kind: ServiceAccount, name: a}]}
  - hold: {apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}
    for: 2s
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}
    as: a
  - reject: {apiVersion: v1, kind: Secret, metadata: {name: s}}
    as: a
    message: cannot create resource

apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}, scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Pool, plural: pools}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: locked}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [example.com], apiVersions: [v1], resources: [widgets], operations: [UPDATE, DELETE]}]
  validations:
    - expression: "!oldObject.spec.?locked.orValue(false) || object != null && !object.spec.?locked.orValue(false)"
      message: the Widget is locked
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: locked}
spec: {policyName: locked, validationActions: [Deny]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: stand}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: default, namespace: stand}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: config, namespace: stand}, data: {phase: Ready}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: init, namespace: stand}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: example.com/stand, command: [/stand, init]}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator, namespace: stand}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec:
      containers:
        - name: main
          image: example.com/stand
          command: [/stand, operator]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager, namespace: stand}
spec:
  selector: {matchLabels: {app: manager}}
  template:
    metadata: {labels: {app: manager}}
    spec:
      containers:
        - name: main
          image: example.com/stand
          command: [/stand, manager]
          ports: [{name: metrics, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /metrics, port: 8080}}
          volumeMounts: [{name: config, mountPath: /config}, {name: key, mountPath: /key}]
      volumes: [{name: config, configMap: {name: config}}, {name: key, secret: {secretName: key}}]

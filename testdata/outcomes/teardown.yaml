# passed
description: a CRD and its objects, here and in a shared namespace
steps:
  - apply:
      - apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: budgets.trial.example.com}
        spec:
          group: trial.example.com
          scope: Namespaced
          names: {plural: budgets, kind: Budget}
          versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
      - {apiVersion: trial.example.com/v1, kind: Budget, metadata: {name: here}}
      - {apiVersion: trial.example.com/v1, kind: Budget, metadata: {name: there, namespace: default}}
  - expect: {apiVersion: trial.example.com/v1, kind: Budget}
---
# passed
description: the same CRD, which a step deletes while it has an object
steps:
  - apply:
      - apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: budgets.trial.example.com}
        spec:
          group: trial.example.com
          scope: Namespaced
          names: {plural: budgets, kind: Budget}
          versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
      - {apiVersion: trial.example.com/v1, kind: Budget, metadata: {name: here}}
  - delete: &crd {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: budgets.trial.example.com}}
  - {expect: *crd, count: 0}
---
# passed
description: claims, here and in a shared namespace, and a volume
steps:
  - apply:
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: data}
        spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: "${{ id }}", namespace: default}, spec: *claim}
      - apiVersion: v1
        kind: PersistentVolume
        metadata: {name: "${{ id }}"}
        spec: {storageClassName: "${{ id }}", accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /nowhere}}
  - expect: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}

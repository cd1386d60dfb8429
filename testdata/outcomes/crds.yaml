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

# A cohort tree with two flavors, limits, the rules of a namespace and an object of another controller.
resources: [queues.yaml, rules.yaml]
patches:
  - patch: |
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: Cohort
      metadata: {name: research}
      spec: {parentName: company}

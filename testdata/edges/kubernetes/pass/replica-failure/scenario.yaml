description: A Deployment whose pods are refused says so in a condition.
steps:
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: d}
      spec:
        selector: {matchLabels: {app: d}}
        template:
          metadata: {labels: {app: d}}
          spec: {serviceAccountName: nobody, containers: [{name: c, image: i}]}
  - expect: {apiVersion: apps/v1, kind: Deployment, status: {conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate}]}}
  - hold: {apiVersion: apps/v1, kind: Deployment, status: {replicas: 0, unavailableReplicas: 1}}
    for: 2s

description: A Deployment that has rolled out does not exceed its progress deadline when it is scaled and its new pods wait.
steps:
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: d}
      spec:
        replicas: 0
        progressDeadlineSeconds: 2
        selector: {matchLabels: {app: d}}
        template:
          metadata: {labels: {app: d}}
          spec: {nodeSelector: {such: none}, containers: [{name: c, image: i}]}
  - expect: {apiVersion: apps/v1, kind: Deployment, status: {conditions: [{type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}}
  - patch: {apiVersion: apps/v1, kind: Deployment, spec: {replicas: 1}}
  - expect: {apiVersion: apps/v1, kind: Deployment, status: {unavailableReplicas: 1, replicas: 1}}
  - hold: {apiVersion: apps/v1, kind: Deployment, status: {conditions: [{type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}}
    for: 5s

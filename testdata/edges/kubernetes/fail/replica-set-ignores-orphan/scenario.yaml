description: A ReplicaSet adopts a pod that it selects, so it makes no second one.
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: bare, labels: {app: d}}
      spec:
        containers: [{name: c, image: i}]
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Running}}
  - apply:
      apiVersion: apps/v1
      kind: ReplicaSet
      metadata: {name: d}
      spec:
        selector: {matchLabels: {app: d}}
        template:
          metadata: {labels: {app: d}}
          spec: {containers: [{name: c, image: i}]}
  - expect: {apiVersion: apps/v1, kind: ReplicaSet, status: {replicas: 1, readyReplicas: 1}}
  - hold: {apiVersion: v1, kind: Pod}
    count: 2
    for: 2s

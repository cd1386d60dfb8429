description: A ReplicaSet that shrinks removes the pod that is cheapest to delete.
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: cheap, labels: {app: d}, annotations: {controller.kubernetes.io/pod-deletion-cost: "-5"}}
      spec:
        containers: [{name: c, image: i}]
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Running}}
  - apply:
      apiVersion: apps/v1
      kind: ReplicaSet
      metadata: {name: d}
      spec:
        replicas: 3
        selector: {matchLabels: {app: d}}
        template:
          metadata: {labels: {app: d}}
          spec: {containers: [{name: c, image: i}]}
  - expect: {apiVersion: apps/v1, kind: ReplicaSet, status: {replicas: 3, readyReplicas: 3}}
  - patch: {apiVersion: apps/v1, kind: ReplicaSet, spec: {replicas: 2}}
  - expect: {apiVersion: v1, kind: Pod, metadata: {name: cheap}}
    count: 0

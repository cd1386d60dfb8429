description: A Deployment deletes the old ReplicaSets beyond its limit.
steps:
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: d}
      spec:
        revisionHistoryLimit: 0
        selector: {matchLabels: {app: d}}
        template:
          metadata: {labels: {app: d}}
          spec: {containers: [{name: c, image: i}]}
  - expect: {apiVersion: apps/v1, kind: Deployment, status: {replicas: 1, readyReplicas: 1}}
  - patch: {apiVersion: apps/v1, kind: Deployment, spec: {template: {metadata: {labels: {version: new}}}}}
  - expect: {apiVersion: v1, kind: Pod, metadata: {labels: {version: new}}, status: {phase: Running}}
  - expect: {apiVersion: apps/v1, kind: ReplicaSet}
    count: 1

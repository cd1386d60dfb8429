description: A ReplicaSet releases a pod that it no longer selects, and creates another.
steps:
  - apply:
      apiVersion: apps/v1
      kind: ReplicaSet
      metadata: {name: d}
      spec:
        selector: {matchLabels: {app: d}}
        template:
          metadata: {labels: {app: d}}
          spec: {containers: [{name: c, image: i}]}
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Running}}
    save: pods
  - patch: {apiVersion: v1, kind: Pod, metadata: {name: "${{ saved.pods[0].metadata.name }}", labels: {app: other}}}
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Running}}
    count: 2

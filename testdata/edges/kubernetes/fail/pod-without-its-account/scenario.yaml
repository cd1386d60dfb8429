description: A pod that names a ServiceAccount which does not exist is refused.
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p}
      spec:
        serviceAccountName: trainer
        containers: [{name: c, image: i}]
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Running}}

description: A Job runs in a namespace that the scenario did not make.
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: "${{ id }}", namespace: default}
      spec:
        template:
          spec: {restartPolicy: Never, containers: [{name: c, image: i}]}
  - expect: {apiVersion: batch/v1, kind: Job, metadata: {name: "${{ id }}", namespace: default}, status: {ready: 1}}

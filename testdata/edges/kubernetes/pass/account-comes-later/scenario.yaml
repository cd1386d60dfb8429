description: A Job waits for its ServiceAccount, and runs once that exists.
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: j}
      spec:
        template:
          spec: {restartPolicy: Never, serviceAccountName: trainer, containers: [{name: c, image: i}]}
  - hold: {apiVersion: batch/v1, kind: Job, status: {active: 0}}
    for: 2s
  - apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: trainer}}
  - expect: {apiVersion: batch/v1, kind: Job, status: {ready: 1}}

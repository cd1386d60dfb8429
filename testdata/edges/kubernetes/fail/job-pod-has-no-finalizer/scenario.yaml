description: A Job's pod has the finalizer by which the Job counts it.
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: j}
      spec:
        template:
          spec: {restartPolicy: Never, containers: [{name: c, image: i}]}
  - expect: {apiVersion: batch/v1, kind: Job, status: {ready: 1}}
  - hold: {apiVersion: v1, kind: Pod}
    check: "!has(self.metadata.finalizers)"
    for: 2s

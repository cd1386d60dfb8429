description: A Job whose parallelism is lowered removes a pod, which does not count as failed.
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: j}
      spec:
        parallelism: 2
        completions: 4
        template:
          spec: {restartPolicy: Never, containers: [{name: c, image: i}]}
  - expect: {apiVersion: batch/v1, kind: Job, status: {ready: 2}}
  - patch: {apiVersion: batch/v1, kind: Job, spec: {parallelism: 1}}
  - expect: {apiVersion: v1, kind: Pod}
    count: 1
  - hold: {apiVersion: batch/v1, kind: Job, status: {failed: 0}}
    for: 2s

description: A ResourceQuota of one pod holds back the second.
steps:
  - apply: {apiVersion: v1, kind: ResourceQuota, metadata: {name: one}, spec: {hard: {pods: "1"}}}
  - expect: {apiVersion: v1, kind: ResourceQuota, status: {used: {pods: "0"}}}
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: j}
      spec:
        parallelism: 2
        completions: 2
        template:
          spec: {restartPolicy: Never, containers: [{name: c, image: i}]}
  - expect: {apiVersion: batch/v1, kind: Job, status: {ready: 1}}
  - expect: {apiVersion: batch/v1, kind: Job, status: {ready: 2}}
    timeout: 3s

description: A Job that waits for a deleted pod's terminal phase counts the pod as failed, and then replaces it.
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: j}
      spec: {podReplacementPolicy: Failed, template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}
  - expect: {apiVersion: batch/v1, kind: Job, status: {ready: 1}}
  - {delete: {apiVersion: v1, kind: Pod}, wait: false}
  - expect: {apiVersion: batch/v1, kind: Job, status: {ready: 1, failed: 1}}
    timeout: 60s

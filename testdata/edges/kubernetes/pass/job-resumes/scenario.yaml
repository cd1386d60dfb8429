description: A suspended Job keeps its start time, and gets a new one when it is resumed.
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: j}
      spec:
        template:
          spec: {restartPolicy: Never, containers: [{name: c, image: i}]}
  - expect: {apiVersion: batch/v1, kind: Job, status: {ready: 1}}
  - hold: {apiVersion: batch/v1, kind: Job, status: {ready: 1}}
    for: 2s
  - patch: {apiVersion: batch/v1, kind: Job, spec: {suspend: true}}
  - expect: {apiVersion: batch/v1, kind: Job, status: {conditions: [{type: Suspended, status: "True"}]}}
    check: has(self.status.startTime)
    save: suspended
  - patch: {apiVersion: batch/v1, kind: Job, spec: {suspend: false}}
  - expect: {apiVersion: batch/v1, kind: Job, status: {conditions: [{type: Suspended, status: "False", reason: JobResumed}]}}
    check: timestamp(self.status.startTime) > timestamp(saved.suspended[0].status.startTime)
  - expect: {apiVersion: v1, kind: Event, reason: Resumed}
    count: 1

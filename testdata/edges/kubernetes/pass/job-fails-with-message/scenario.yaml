description: A Job whose pod fails gives the reason in a condition and in an event.
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: j}
      spec:
        backoffLimit: 0
        template:
          metadata: {annotations: {seatrial.test/runs-for: 1s, seatrial.test/exit-code: "1"}}
          spec: {restartPolicy: Never, containers: [{name: c, image: i}]}
  - expect: {apiVersion: batch/v1, kind: Job, status: {conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded, message: Job has reached the specified backoff limit}]}}
  - expect: {apiVersion: v1, kind: Event, type: Warning, reason: BackoffLimitExceeded}
    count: 1

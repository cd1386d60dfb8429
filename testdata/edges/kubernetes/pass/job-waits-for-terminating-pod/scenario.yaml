description: A Job past its deadline has not failed while one of its pods is still terminating.
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: j}
      spec:
        activeDeadlineSeconds: 3
        template:
          metadata: {annotations: {seatrial.test/stops-after: 8s}}
          spec: {restartPolicy: Never, containers: [{name: c, image: i}]}
  - expect: {apiVersion: batch/v1, kind: Job, status: {terminating: 1, conditions: [{type: FailureTarget, status: "True"}]}}
  - hold: {apiVersion: batch/v1, kind: Job}
    check: "!condition(self, 'Failed')"
    for: 2s
  - expect: {apiVersion: batch/v1, kind: Job, status: {conditions: [{type: Failed, status: "True", reason: DeadlineExceeded}]}}

description: A finished Job and its pod are deleted after ttlSecondsAfterFinished.
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: j}
      spec:
        ttlSecondsAfterFinished: 2
        template:
          metadata: {annotations: {seatrial.test/runs-for: 1s}}
          spec: {restartPolicy: Never, containers: [{name: c, image: i}]}
  - expect: {apiVersion: batch/v1, kind: Job, status: {conditions: [{type: Complete, status: "True"}]}}
  - expect: {apiVersion: batch/v1, kind: Job}
    count: 0
  - expect: {apiVersion: v1, kind: Pod}
    count: 0

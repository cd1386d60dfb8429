description: A Job that completes says so in a condition and in one event.
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: j}
      spec:
        template:
          metadata: {annotations: {seatrial.test/runs-for: 1s}}
          spec: {restartPolicy: Never, containers: [{name: c, image: i}]}
  - expect: {apiVersion: batch/v1, kind: Job, status: {conditions: [{type: Complete, status: "True", reason: CompletionsReached, message: Reached expected number of succeeded pods}]}}
  - expect: {apiVersion: v1, kind: Event, reason: Completed, message: Job completed}
    count: 1

description: A Job waits for its PriorityClass, and runs once that exists.
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: j}
      spec:
        template:
          spec: {restartPolicy: Never, priorityClassName: "${{ id }}", containers: [{name: c, image: i}]}
  - hold: {apiVersion: batch/v1, kind: Job, status: {active: 0}}
    for: 2s
  - apply: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: "${{ id }}"}, value: -1}
  - expect: {apiVersion: batch/v1, kind: Job, status: {ready: 1}}

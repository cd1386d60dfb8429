description: The scheduler records where it puts a pod.
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p}
      spec:
        containers: [{name: c, image: i}]
  - expect: {apiVersion: v1, kind: Event, reason: Scheduled, involvedObject: {kind: Pod, name: p}}
    count: 1

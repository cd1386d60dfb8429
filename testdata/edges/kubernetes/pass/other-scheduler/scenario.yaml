description: A pod for a scheduler that does not run stays pending.
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p}
      spec:
        schedulerName: nobody
        containers: [{name: c, image: i}]
  - hold: {apiVersion: v1, kind: Pod, status: {phase: Pending}}
    for: 2s

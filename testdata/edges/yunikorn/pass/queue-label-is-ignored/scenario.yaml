description: Without a configuration, a pod runs whatever queue it names.
needs: [yunikorn]
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata:
        name: p
        labels: {yunikorn.apache.org/app-id: "${{ id }}", yunikorn.apache.org/queue: root.absent}
      spec:
        schedulerName: yunikorn
        terminationGracePeriodSeconds: 1
        containers: [{name: main, image: "${{ images.base }}", command: [sleep, "infinity"], resources: {requests: {cpu: 10m}}}]
  - expect:
      apiVersion: v1
      kind: Pod
      metadata: {name: p}
      status: {phase: Running}
    timeout: 30s

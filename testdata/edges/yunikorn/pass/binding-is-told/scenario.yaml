description: YuniKorn records that it has bound a pod.
needs: [yunikorn]
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata:
        name: p
        labels: {yunikorn.apache.org/app-id: "${{ id }}"}
      spec:
        schedulerName: yunikorn
        terminationGracePeriodSeconds: 1
        containers: [{name: main, image: "${{ images.base }}", command: [sleep, "infinity"], resources: {requests: {cpu: 10m}}}]
  - expect:
      apiVersion: v1
      kind: Event
      reason: Scheduled
      involvedObject: {kind: Pod, name: p}
    count: 1
    timeout: 30s
  - expect:
      apiVersion: v1
      kind: Event
      reason: PodBindSuccessful
      involvedObject: {kind: Pod, name: p}
    count: 1
    timeout: 30s

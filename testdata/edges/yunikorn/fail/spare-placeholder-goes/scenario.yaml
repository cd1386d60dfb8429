description: A placeholder that no member replaces stays while the gang runs.
needs: [yunikorn]
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata:
        name: p
        labels: {yunikorn.apache.org/app-id: "${{ id }}"}
        annotations:
          yunikorn.apache.org/task-group-name: g
          yunikorn.apache.org/task-groups: '[{"name": "g", "minMember": 2, "minResource": {"cpu": "10m"}}]'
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
  - expect:
      apiVersion: v1
      kind: Pod
    count: 1
    timeout: 3s

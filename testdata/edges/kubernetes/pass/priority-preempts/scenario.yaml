description: A pod of a higher priority takes the place of one that came just before it.
steps:
  - apply: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: "${{ id }}"}, value: 10}
  - hold: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: "${{ id }}"}}
    for: 1s
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: low}
      spec:
        nodeSelector: {kubernetes.io/hostname: "${{ nodes[0].name }}"}
        containers: [{name: c, image: i, resources: {requests: {cpu: 3}}}]
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Running}}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: high}
      spec:
        nodeSelector: {kubernetes.io/hostname: "${{ nodes[0].name }}"}
        priorityClassName: ${{ id }}
        containers: [{name: c, image: i, resources: {requests: {cpu: 3}}}]
  - expect: {apiVersion: v1, kind: Pod, metadata: {name: low}}
    count: 0

description: A pod is evicted once its toleration of a NoExecute taint is over.
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p}
      spec:
        nodeName: ${{ nodes[0].name }}
        tolerations: [{key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 1}]
        containers: [{name: c, image: i}]
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Running}}
  - node: {name: "${{ nodes[0].name }}", taints: [{key: drain, effect: NoExecute}]}
  - hold: {apiVersion: v1, kind: Pod, metadata: {name: p}}
    for: 8s

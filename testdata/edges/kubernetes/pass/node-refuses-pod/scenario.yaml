description: A node refuses a pod that names it and does not fit.
cases:
  - {name: cpu, limits: {cpu: "1000"}, reason: OutOfcpu}
  - {name: memory, limits: {memory: 1Ti}, reason: OutOfmemory}
  - {name: selector, selector: {example.com/pool: none}, reason: NodeAffinity}
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p}
      spec:
        nodeName: ${{ nodes[0].name }}
        nodeSelector: ${{ case.?selector.orValue({}) }}
        containers: [{name: c, image: i, resources: {limits: "${{ case.?limits.orValue({}) }}"}}]
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Failed, reason: "${{ case.reason }}"}}
  - expect: {apiVersion: v1, kind: Event, involvedObject: {kind: Pod}, reason: "${{ case.reason }}"}

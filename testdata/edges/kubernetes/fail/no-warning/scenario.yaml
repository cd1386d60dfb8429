description: A pod that fits nowhere causes a warning.
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p}
      spec:
        nodeSelector: {such: none}
        containers: [{name: c, image: i}]
  - expect: {apiVersion: v1, kind: Pod, status: {conditions: [{type: PodScheduled, status: "False"}]}}
  - hold: {apiVersion: v1, kind: Event, type: Warning}
    count: 0
    for: 2s

description: A pod does not start without a Secret that a projected volume requires.
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p}
      spec:
        volumes: [{name: v, projected: {sources: [{secret: {name: s}}]}}]
        containers: [{name: c, image: i}]
  - expect: {apiVersion: v1, kind: Pod, status: {conditions: [{type: PodScheduled, status: "True"}]}}
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Running}}
    timeout: 3s

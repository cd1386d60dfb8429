description: A gated pod waits until its gate is removed.
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p}
      spec:
        schedulingGates: [{name: example.com/wait}]
        containers: [{name: c, image: i}]
  - hold: {apiVersion: v1, kind: Pod, status: {conditions: [{type: PodScheduled, status: "False", reason: SchedulingGated}]}}
    for: 2s
  - patch: {apiVersion: v1, kind: Pod, spec: {schedulingGates: null}}
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Running}}

description: The pods of a failed node are not ready. When the node recovers, each pod gets its earlier readiness back.
steps:
  - apply:
      - {apiVersion: v1, kind: Pod, metadata: {name: ready}, spec: {nodeName: "${{ nodes[0].name }}", containers: [{name: c, image: i}]}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: unready, annotations: {seatrial.test/ready-after: never}}
        spec: {nodeName: "${{ nodes[0].name }}", containers: [{name: c, image: i}]}
  - expect: &ready {apiVersion: v1, kind: Pod, metadata: {name: ready}, status: {conditions: [{type: Ready, status: "True"}]}}
  - node: {name: "${{ nodes[0].name }}", failed: true}
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Running, conditions: [{type: Ready, status: "False"}]}}
    count: 2
  - node: {name: "${{ nodes[0].name }}", failed: false}
  - expect: *ready
  - hold: {apiVersion: v1, kind: Pod, metadata: {name: unready}, status: {conditions: [{type: Ready, status: "False"}]}}
    for: 2s

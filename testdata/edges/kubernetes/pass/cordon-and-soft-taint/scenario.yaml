description: A cordoned node gets a taint, and a pod avoids a node with a PreferNoSchedule taint.
steps:
  - node: {name: "${{ nodes[0].name }}", cordon: true}
  - node: {name: "${{ nodes[1].name }}", taints: [{key: example.com/busy, effect: PreferNoSchedule}]}
  - expect: {apiVersion: v1, kind: Node, metadata: {name: "${{ nodes[0].name }}"}, spec: {taints: [{key: node.kubernetes.io/unschedulable}]}}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p}
      spec:
        containers: [{name: c, image: i}]
  - expect: {apiVersion: v1, kind: Pod, spec: {nodeName: "${{ nodes[2].name }}"}}
    timeout: 3s

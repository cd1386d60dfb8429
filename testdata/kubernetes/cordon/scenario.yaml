description: A cordoned node gets a taint.
steps:
  - node: {name: "${{ nodes[0].name }}", cordon: true}
  - expect: {apiVersion: v1, kind: Node, metadata: {name: "${{ nodes[0].name }}"}, spec: {taints: [{key: node.kubernetes.io/unschedulable}]}}

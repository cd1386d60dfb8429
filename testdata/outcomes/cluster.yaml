# skipped: needs kueue: the cluster has no ClusterQueue
description: a component that the cluster lacks
needs: [kueue]
steps:
  - expect: {apiVersion: v1, kind: Pod}
---
# skipped: changes a node, which needs --allow-disruptive
description: a disruptive scenario without permission
steps:
  - node: {name: "${{ nodes[0].name }}", cordon: true}
  - expect: {apiVersion: v1, kind: Pod}
---
# passed
description: a disruptive step that the case leaves out
cases: [{name: gentle, cordon: false}, {name: rough, cordon: true}]
steps:
  - {node: {name: "${{ nodes[0].name }}", cordon: true}, when: case.cordon}
  - expect: {apiVersion: v1, kind: Node, metadata: {name: "${{ nodes[0].name }}"}, spec: {unschedulable: null}}

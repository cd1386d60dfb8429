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
---
# skipped: changes a node, which needs --allow-disruptive
description: a disruptive step that depends on a case with an expression
cases: [{name: row, mode: "${{ size(nodes) > 1 ? 'drain' : 'gentle' }}"}]
steps:
  - {node: {name: "${{ nodes[0].name }}", labels: {changed: "yes"}}, when: case.mode == 'drain'}
  - expect: {apiVersion: v1, kind: Node, metadata: {name: "${{ nodes[0].name }}"}}
---
# skipped: adds a node, which needs --allow-disruptive
description: a new node whose kind is known only during the run
steps:
  - apply: {apiVersion: v1, kind: "${{ size(nodes) > 0 ? 'Node' : 'Pod' }}", metadata: {name: "${{ id }}"}}
  - expect: {apiVersion: v1, kind: Node}

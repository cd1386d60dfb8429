description: Kueue rejects each of these ResourceFlavors.
needs: [kueue]
cases:
  - name: label-key
    spec: {nodeLabels: {"a b": c}}
    message: "spec.nodeLabels: Invalid value"
  - name: nine-labels
    spec: {nodeLabels: {a: a, b: b, c: c, d: d, e: e, f: f, g: g, h: h, i: i}}
    message: "at most 8"
  - name: taint-effect
    spec: {nodeTaints: [{key: a, effect: Never}]}
    message: "supported taint effect values"
  - name: taint-without-effect
    spec: {nodeTaints: [{key: a}]}
    message: "spec.nodeTaints"
  - name: taint-value
    spec: {nodeTaints: [{key: a, value: b c, effect: NoSchedule}]}
    message: "nodeTaints[0].value"
  - name: taint-twice
    spec: {nodeTaints: [{key: a, effect: NoSchedule}, {key: a, value: b, effect: NoSchedule}]}
    message: "taints must be unique by key and effect pair"
  - name: toleration-without-key
    spec: {tolerations: [{operator: Equal}]}
    message: "operator must be Exists when"
  - name: toleration-with-value
    spec: {tolerations: [{key: a, operator: Exists, value: b}]}
    message: "a value must be empty"
  - name: toleration-seconds
    spec: {tolerations: [{key: a, effect: NoSchedule, tolerationSeconds: 5}]}
    message: "effect must be 'NoExecute'"
steps:
  - reject:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: ResourceFlavor
      metadata: {name: "${{ id }}"}
      spec: ${{ case.spec }}
    message: ${{ case.message }}

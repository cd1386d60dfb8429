description: An owner in another namespace counts as absent, so its dependant is collected.
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${{ id }}", namespace: default}}
  - expect: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${{ id }}", namespace: default}}
    save: owner
  - apply:
      apiVersion: v1
      kind: Secret
      metadata:
        name: owned
        ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: "${{ id }}", uid: "${{ saved.owner[0].metadata.uid }}"}]
  - expect: {apiVersion: v1, kind: Secret, metadata: {name: owned}}
    count: 0

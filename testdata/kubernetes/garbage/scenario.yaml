description: An object is deleted with its last owner.
setup:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "owner-${{ index }}", labels: {role: owner}}}
    repeat: 2
  - {expect: &owners {apiVersion: v1, kind: ConfigMap, metadata: {labels: {role: owner}}}, count: 2, save: owners}
  - apply:
      apiVersion: v1
      kind: Secret
      metadata:
        name: owned
        ownerReferences: "${{ saved.owners.map(o, {'apiVersion': 'v1', 'kind': 'ConfigMap', 'name': o.metadata.name, 'uid': o.metadata.uid}) }}"
steps:
  - {delete: *owners, limit: 1}
  - {expect: &owned {apiVersion: v1, kind: Secret, metadata: {name: owned}}, check: size(self.metadata.ownerReferences) == 1}
  - delete: *owners
  - {expect: *owned, count: 0}

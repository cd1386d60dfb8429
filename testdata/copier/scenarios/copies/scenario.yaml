description: A ConfigMap gets the number of Secrets that it asks for, and they are deleted with it.
needs: [copier]
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: origin}, data: {copies: "2"}}
  - name: there are two copies
    expect: &copies {apiVersion: v1, kind: Secret, metadata: {labels: {example.com/copy-of: origin}}}
    count: 2
  - delete: {apiVersion: v1, kind: ConfigMap, metadata: {name: origin}}
  - {name: the copies are gone, expect: *copies, count: 0}

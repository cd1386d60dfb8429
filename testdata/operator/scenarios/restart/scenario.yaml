description: The operator shuts down gracefully, and catches up after it starts again.
needs: [greeter]
steps:
  - apply: ../greeting.yaml
    with: {name: Ada}
  - expect: &message {apiVersion: v1, kind: ConfigMap, metadata: {name: ada}, data: {message: "Hello, Ada!"}}
  - expect: {apiVersion: v1, kind: Pod, metadata: {namespace: greeter-system, labels: {app: greeter}}}
    count: 1
    save: pods
  - stop: greeter
  - name: it has recorded its shutdown
    expect: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: greeter-system, name: last-shutdown}}
    check: self.data.pod == saved.pods[0].metadata.name
  - name: while it is down, no Greeting slips past the webhook
    reject: ../greeting.yaml
    with: {name: Alan}
    message: failed calling webhook
  - delete: {apiVersion: v1, kind: ConfigMap, metadata: {name: ada}}
  - start: greeter
  - name: it replaces the ConfigMap that was deleted meanwhile
    expect: *message

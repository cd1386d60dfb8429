description: The operator works again after it was killed.
needs: [greeter]
steps:
  - restart: greeter
  - expect: {apiVersion: v1, kind: ConfigMap, metadata: &record {namespace: greeter-system, name: last-shutdown}}
    save: records
  - restart: greeter
    kill: true
  # A kubelet always sends SIGTERM first. Only the local cluster sends SIGKILL alone.
  - name: it had no time to record its shutdown
    when: "!cluster.runsContainers"
    hold: {apiVersion: v1, kind: ConfigMap, metadata: *record}
    check: self.data.pod == saved.records[0].data.pod
    for: 1s
  - apply: ../greeting.yaml
    with: {name: Ada}
  - expect: {apiVersion: v1, kind: ConfigMap, metadata: {name: ada}, data: {message: "Hello, Ada!"}}

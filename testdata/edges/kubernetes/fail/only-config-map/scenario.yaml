description: Every namespace has a ConfigMap with the cluster's certificate, so another ConfigMap is never the only one.
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: mine}}
  - expect: {apiVersion: v1, kind: ConfigMap, metadata: {name: kube-root-ca.crt}}
  - hold: {apiVersion: v1, kind: ConfigMap}
    count: 1
    for: 2s

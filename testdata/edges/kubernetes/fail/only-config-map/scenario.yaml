description: A namespace has a ConfigMap with the certificate of the cluster, so no other is alone.
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: mine}}
  - expect: {apiVersion: v1, kind: ConfigMap, metadata: {name: kube-root-ca.crt}}
  - hold: {apiVersion: v1, kind: ConfigMap}
    count: 1
    for: 2s

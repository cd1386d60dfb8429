# The API server refuses each pod of a scenario that does not meet the Pod Security standard restricted.
namespaces:
  labels: {pod-security.kubernetes.io/enforce: restricted}

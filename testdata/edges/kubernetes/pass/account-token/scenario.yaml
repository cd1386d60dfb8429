description: A Secret of the type for tokens is filled with one.
steps:
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: t, annotations: {kubernetes.io/service-account.name: default}}, type: kubernetes.io/service-account-token}
  - expect: {apiVersion: v1, kind: Secret, metadata: {name: t}}
    check: has(self.data) && has(self.data.token)

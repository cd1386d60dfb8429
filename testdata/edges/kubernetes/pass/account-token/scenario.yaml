description: A Secret of the type service-account-token is filled with a token.
steps:
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: t, annotations: {kubernetes.io/service-account.name: default}}, type: kubernetes.io/service-account-token}
  - expect: {apiVersion: v1, kind: Secret, metadata: {name: t}}
    check: has(self.data) && has(self.data.token)

description: The profile restricted.yaml is enforced, so a run that passes with it is meaningful.
steps:
  - name: a pod without a security context is refused
    reject:
      apiVersion: v1
      kind: Pod
      metadata: {name: plain}
      spec:
        containers: [{name: main, image: "${{ images.base }}"}]
    message: violates PodSecurity

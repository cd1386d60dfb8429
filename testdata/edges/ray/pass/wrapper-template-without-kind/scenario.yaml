description: An AppWrapper's template must be a whole object.
needs: [appwrapper]
steps:
  - reject:
      apiVersion: workload.codeflare.dev/v1beta2
      kind: AppWrapper
      metadata: {name: a}
      spec:
        components:
          - template: {apiVersion: v1, metadata: {name: p}}
    message: "kind: Required value"

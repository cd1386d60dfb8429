description: An AppWrapper whose pod is invalid does not stay in the phase Resuming.
needs: [appwrapper]
steps:
  - apply:
      apiVersion: workload.codeflare.dev/v1beta2
      kind: AppWrapper
      metadata: {name: a}
      spec:
        components:
          - template: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {restartPolicy: Never, terminationGracePeriodSeconds: 1, containers: [{name: Main, image: "${{ images.base }}", command: [sleep, "infinity"], resources: {requests: {cpu: 10m}}}]}}
  - expect:
      apiVersion: workload.codeflare.dev/v1beta2
      kind: AppWrapper
      metadata: {name: a}
      status: {conditions: [{type: QuotaReserved, status: "False"}]}
    timeout: 5s
  - hold:
      apiVersion: workload.codeflare.dev/v1beta2
      kind: AppWrapper
      metadata: {name: a}
      status: {phase: Resuming}
    for: 2s

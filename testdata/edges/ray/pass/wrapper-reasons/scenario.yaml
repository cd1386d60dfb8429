description: A running AppWrapper gives the reasons for its conditions.
needs: [appwrapper]
steps:
  - apply:
      apiVersion: workload.codeflare.dev/v1beta2
      kind: AppWrapper
      metadata: {name: a}
      spec:
        components:
          - template: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {restartPolicy: Never, terminationGracePeriodSeconds: 1, containers: [{name: main, image: "${{ images.base }}", command: [sleep, "infinity"], resources: {requests: {cpu: 10m}}}]}}
  - expect:
      apiVersion: workload.codeflare.dev/v1beta2
      kind: AppWrapper
      metadata: {name: a}
      status: {conditions: [{type: QuotaReserved, status: "True", reason: Resuming}, {type: PodsReady, status: "True", reason: SufficientPodsReady}, {type: Unhealthy, status: "False", reason: Resuming}]}
    timeout: 30s

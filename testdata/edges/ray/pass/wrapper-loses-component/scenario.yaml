description: An AppWrapper whose component is deleted is unhealthy, and fails.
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
      status: {conditions: [{type: PodsReady, status: "True"}]}
    timeout: 30s
  - delete:
      apiVersion: v1
      kind: Pod
      metadata: {name: p}
  - expect:
      apiVersion: workload.codeflare.dev/v1beta2
      kind: AppWrapper
      metadata: {name: a}
      status: {phase: Failed, conditions: [{type: Unhealthy, status: "True", reason: MissingComponent}]}
    timeout: 30s

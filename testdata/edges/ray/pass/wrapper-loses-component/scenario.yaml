description: An AppWrapper whose component is deleted is unhealthy and fails, once the controller looks again after a minute.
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
  - name: the controller has seen its own last write
    hold: {apiVersion: v1, kind: Pod, metadata: {name: p}}
    for: 3s
  - delete:
      apiVersion: v1
      kind: Pod
      metadata: {name: p}
  - hold: {apiVersion: workload.codeflare.dev/v1beta2, kind: AppWrapper, metadata: {name: a}, status: {phase: Running}}
    for: 5s
  - expect:
      apiVersion: workload.codeflare.dev/v1beta2
      kind: AppWrapper
      metadata: {name: a}
      status: {phase: Failed, conditions: [{type: Unhealthy, status: "True", reason: MissingComponent}]}
    timeout: 90s

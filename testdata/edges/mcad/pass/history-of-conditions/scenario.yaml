description: A dispatched AppWrapper keeps a condition for each stage.
needs: [mcad]
steps:
  - apply:
      apiVersion: workload.codeflare.dev/v1beta1
      kind: AppWrapper
      metadata: {name: "${{ id }}"}
      spec:
        resources:
          GenericItems:
            - generictemplate: {apiVersion: v1, kind: Pod, metadata: {name: "${{ id }}"}, spec: {restartPolicy: Never, terminationGracePeriodSeconds: 1, containers: [{name: main, image: "${{ images.base }}", command: [sleep, "infinity"], resources: {requests: {cpu: 10m}}}]}}
  - expect:
      apiVersion: workload.codeflare.dev/v1beta1
      kind: AppWrapper
      metadata: {name: "${{ id }}"}
      status: {conditions: [{type: Init, status: "True"}, {type: Queueing, status: "True", reason: AwaitingHeadOfLine}, {type: Dispatched, status: "True", reason: AppWrapperRunnable}]}
    timeout: 30s

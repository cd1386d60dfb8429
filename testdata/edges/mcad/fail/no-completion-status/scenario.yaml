description: An AppWrapper without a completionstatus does not complete.
needs: [mcad]
steps:
  - apply:
      apiVersion: workload.codeflare.dev/v1beta1
      kind: AppWrapper
      metadata: {name: "${{ id }}"}
      spec:
        resources:
          GenericItems:
            - generictemplate: {apiVersion: batch/v1, kind: Job, metadata: {name: "${{ id }}"}, spec: {template: {metadata: {labels: {app: edge}}, spec: {restartPolicy: Never, containers: [{name: main, image: "${{ images.base }}", command: [sleep, "1"], resources: {requests: {cpu: 10m}}}]}}}}
  - expect:
      apiVersion: batch/v1
      kind: Job
      status: {succeeded: 1}
    timeout: 30s
  - expect:
      apiVersion: workload.codeflare.dev/v1beta1
      kind: AppWrapper
      metadata: {name: "${{ id }}"}
      status: {state: Completed}
    timeout: 7s

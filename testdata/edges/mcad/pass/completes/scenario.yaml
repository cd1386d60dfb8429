description: An AppWrapper completes when its Job has the condition that it names.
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
              completionstatus: Complete
  - expect:
      apiVersion: workload.codeflare.dev/v1beta1
      kind: AppWrapper
      metadata: {name: "${{ id }}"}
      status: {state: Completed}
    timeout: 30s

description: MCAD does not label the pods of a template that has no labels.
needs: [mcad]
steps:
  - apply:
      apiVersion: workload.codeflare.dev/v1beta1
      kind: AppWrapper
      metadata: {name: "${{ id }}"}
      spec:
        resources:
          GenericItems:
            - generictemplate: {apiVersion: batch/v1, kind: Job, metadata: {name: "${{ id }}"}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "${{ images.base }}", command: [sleep, "1"], resources: {requests: {cpu: 10m}}}]}}}}
  - expect:
      apiVersion: v1
      kind: Pod
    count: 1
    timeout: 30s
  - expect:
      apiVersion: v1
      kind: Pod
      metadata: {labels: {appwrapper.mcad.ibm.com: "${{ id }}"}}
    count: 1
    timeout: 2s

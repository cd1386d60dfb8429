description: MCAD's schema rejects each of these AppWrappers.
needs: [mcad]
cases:
  - name: template-without-kind
    spec: {resources: {GenericItems: [{generictemplate: {apiVersion: v1, metadata: {name: p}}}]}}
    message: "kind: Required value"
  - name: requests-missing
    spec: {resources: {GenericItems: [{custompodresources: [{replicas: 1}]}]}}
    message: "requests: Required value"
  - name: service-without-spec
    spec: {resources: {}, service: {}}
    message: "service.spec: Required value"
  - name: requeuing-time-as-text
    spec: {resources: {}, schedulingSpec: {requeuing: {timeInSeconds: soon}}}
    message: "must be of type integer"
steps:
  - reject:
      apiVersion: workload.codeflare.dev/v1beta1
      kind: AppWrapper
      metadata: {name: "${{ id }}"}
      spec: ${{ case.spec }}
    message: ${{ case.message }}

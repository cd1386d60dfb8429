description: A pod runs, and is ready only once its readiness gate is met, its annotation allows it or its probe has begun.
cases:
  - {name: gate, gates: [{conditionType: example.com/attached}], reason: ReadinessGatesNotReady}
  - {name: withheld, annotations: {seatrial.test/ready-after: never}}
  - {name: delayed, annotations: {seatrial.test/ready-after: 8s}}
  - {name: probe, probe: {httpGet: {port: 8080}, initialDelaySeconds: 8}}
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p, annotations: "${{ case.?annotations.orValue({}) }}"}
      spec:
        readinessGates: ${{ case.?gates.orValue([]) }}
        containers: [{name: c, image: i, readinessProbe: "${{ case.?probe.orValue(null) }}"}]
  - expect: &unready
      apiVersion: v1
      kind: Pod
      status: {phase: Running, conditions: [{type: Ready, status: "False", reason: "${{ case.?reason.orValue('ContainersNotReady') }}"}]}
  - {hold: *unready, for: 2s}
  - when: case.name == 'gate'
    patch: {apiVersion: v1, kind: Pod, status: {conditions: [{type: example.com/attached, status: "True"}]}}
  - when: case.name == 'withheld'
    patch: {apiVersion: v1, kind: Pod, metadata: {annotations: {seatrial.test/ready-after: 0s}}}
  - expect: {apiVersion: v1, kind: Pod, status: {conditions: [{type: Ready, status: "True"}]}}

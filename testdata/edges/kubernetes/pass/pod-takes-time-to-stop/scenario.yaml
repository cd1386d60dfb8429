description: A deleted pod keeps running for its preStop hook and its shutdown, but no longer than its grace period, and then fails.
cases:
  - {name: sleep-action, grace: 20, preStop: {sleep: {seconds: 5}}, code: 137}
  - {name: sleep-command, grace: 20, preStop: {exec: {command: [sh, -c, sleep 5]}}, code: 137}
  - {name: annotation, grace: 20, annotations: {seatrial.test/stops-after: 5s}, code: 143}
  - {name: beyond-grace, grace: 5, annotations: {seatrial.test/stops-after: never}, code: 137}
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p, finalizers: [example.com/hold], annotations: "${{ case.?annotations.orValue({}) }}"}
      spec:
        terminationGracePeriodSeconds: ${{ case.grace }}
        containers: [{name: c, image: i, lifecycle: {preStop: "${{ case.?preStop.orValue(null) }}"}}]
  - expect: &running {apiVersion: v1, kind: Pod, status: {phase: Running}}
  - {delete: {apiVersion: v1, kind: Pod}, wait: false}
  - {hold: *running, for: 2s}
  - expect:
      apiVersion: v1
      kind: Pod
      status:
        phase: Failed
        conditions: [{type: Ready, status: "False", reason: PodFailed}]
        containerStatuses: [{state: {terminated: {exitCode: "${{ case.code }}"}}}]
    timeout: 15s
  - patch: {apiVersion: v1, kind: Pod, metadata: {finalizers: null}}

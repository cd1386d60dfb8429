description: A pod is ready although its command, its init container or its probe cannot succeed.
cases:
  - {name: command, command: [sh, -c, exit 1]}
  - {name: init, init: ["false"]}
  - {name: readiness, readiness: {exec: {command: [sh, -c, exit 1]}}}
  - {name: startup, startup: {exec: {command: ["false"]}}}
  - {name: nothing-listens, readiness: {tcpSocket: {port: 8080}}}
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p}
      spec:
        initContainers: [{name: i, image: i, command: "${{ case.?init.orValue(['true']) }}"}]
        containers:
          - name: c
            image: i
            command: ${{ case.?command.orValue(['sleep', 'infinity']) }}
            readinessProbe: ${{ case.?readiness.orValue(null) }}
            startupProbe: ${{ case.?startup.orValue(null) }}
  - expect: {apiVersion: v1, kind: Pod, status: {conditions: [{type: Ready, status: "True"}]}}
    timeout: 5s

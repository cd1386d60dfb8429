description: A container that cannot succeed is restarted with a back-off, and its Job fails at the limit.
cases:
  - {name: command, container: {command: [sh, -c, "sleep 1; exit 3"]}}
  - {name: liveness, container: {livenessProbe: {exec: {command: ["false"]}, periodSeconds: 1}}}
  - {name: post-start, container: {lifecycle: {postStart: {exec: {command: [/bin/false]}}}}}
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: j}
      spec:
        backoffLimit: 2
        template:
          spec:
            restartPolicy: OnFailure
            containers:
              - name: c
                image: i
                command: ${{ case.container.?command.orValue(null) }}
                livenessProbe: ${{ case.container.?livenessProbe.orValue(null) }}
                lifecycle: ${{ case.container.?lifecycle.orValue(null) }}
  - expect: {apiVersion: v1, kind: Pod, status: {containerStatuses: [{restartCount: 1, ready: false, state: {waiting: {reason: CrashLoopBackOff}}}]}}
  - expect: {apiVersion: batch/v1, kind: Job, status: {conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded}]}}

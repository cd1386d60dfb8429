description: Exit codes, restart policies, probes and deadlines take effect.
cases:
  - {name: fails, script: exit 3, status: {phase: Failed, containerStatuses: [{restartCount: 0, state: {terminated: {exitCode: 3}}}]}}
  - name: restarts-on-failure
    script: exit 3
    restartPolicy: OnFailure
    status: {phase: Running, containerStatuses: [{restartCount: 1, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 3}}}]}
  - {name: succeeds-once, script: "true", restartPolicy: OnFailure, status: {phase: Succeeded, containerStatuses: [{restartCount: 0}]}}
  - name: ends-in-its-grace-period
    script: trap 'sleep 1; exit 7' TERM; sleep 600 & wait
    deadline: 3
    grace: 60
    status: {phase: Failed, reason: DeadlineExceeded, containerStatuses: [{state: {terminated: {exitCode: 7}}}]}
  - name: is-killed-after-it
    script: exec sleep 600
    deadline: 2
    status: {phase: Failed, reason: DeadlineExceeded, containerStatuses: [{state: {terminated: {exitCode: 137}}}]}
  - name: is-not-alive
    script: touch /tmp/dead; exec sleep 600
    liveness: {exec: {command: [test, "!", -e, /tmp/dead]}, periodSeconds: 1, failureThreshold: 2}
    status: {phase: Failed, containerStatuses: [{state: {terminated: {exitCode: 137}}}]}
steps:
  - apply: ../pod.yaml
    with:
      name: pod
      script: ${{ case.script }}
      restartPolicy: ${{ case.?restartPolicy.orValue('Never') }}
      grace: ${{ case.?grace.orValue(1) }}
      deadline: ${{ case.?deadline.orValue(null) }}
      liveness: ${{ case.?liveness.orValue(null) }}
  - expect: {apiVersion: v1, kind: Pod, status: "${{ case.status }}"}

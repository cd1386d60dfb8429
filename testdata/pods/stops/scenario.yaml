description: A deleted pod's sidecar gets SIGTERM only when the main container has ended, and the pod then reaches its last phase.
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: saver, finalizers: [example.com/hold]}
      spec:
        terminationGracePeriodSeconds: 60
        readinessGates: [{conditionType: example.com/never}]
        initContainers:
          - name: uploader
            image: ${{ images.base }}
            restartPolicy: Always
            command: [bash, -c, "trap 'test -e /shared/checkpoint; exit $?' TERM; touch /tmp/up; sleep 600 & wait"]
            startupProbe: &up {exec: {command: [test, -e, /tmp/up]}, periodSeconds: 1, failureThreshold: 60, timeoutSeconds: 30}
            volumeMounts: &mounts [{name: shared, mountPath: /shared}]
        containers:
          - name: main
            image: ${{ images.base }}
            command: [bash, -c, "trap 'sleep 2; mv /shared/hook /shared/checkpoint; exit $?' TERM; touch /tmp/up; sleep 600 & wait"]
            startupProbe: *up
            lifecycle: {preStop: {exec: {command: [touch, /shared/hook]}}}
            volumeMounts: *mounts
        volumes: [{name: shared, emptyDir: {}}]
  - expect:
      apiVersion: v1
      kind: Pod
      status: {conditions: [{type: ContainersReady, status: "True"}, {type: Ready, status: "False", reason: ReadinessGatesNotReady}]}
  - {delete: {apiVersion: v1, kind: Pod}, wait: false}
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Succeeded, initContainerStatuses: [{state: {terminated: {exitCode: 0}}}]}}
    abort: {apiVersion: v1, kind: Pod, status: {phase: Failed}}
  - patch: {apiVersion: v1, kind: Pod, metadata: {finalizers: null}}

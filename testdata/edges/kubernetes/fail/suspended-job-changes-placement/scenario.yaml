description: A Job that has started cannot change its node selector, even while it is suspended.
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: j}
      spec:
        template:
          spec: {restartPolicy: Never, containers: [{name: c, image: i}]}
  - expect: {apiVersion: batch/v1, kind: Job, status: {ready: 1}}
  - patch: {apiVersion: batch/v1, kind: Job, spec: {suspend: true}}
  - expect: {apiVersion: batch/v1, kind: Job, status: {conditions: [{type: Suspended, status: "True"}]}}
  - patch: {apiVersion: batch/v1, kind: Job, spec: {template: {spec: {nodeSelector: {such: none}}}}}

description: A Job cannot lose its priority class.
needs: [kueue]
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: a, labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/priority-class: "${{ id }}-high"}}
      spec:
        template:
          spec:
            restartPolicy: Never
            terminationGracePeriodSeconds: 1
            containers: [{name: main, image: "${{ images.base }}", command: [sleep, "infinity"], resources: {requests: {cpu: 10m}}}]
  - patch:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: a, labels: {kueue.x-k8s.io/priority-class: null}}
  - expect:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: a}
      spec: {suspend: true}
    timeout: 30s

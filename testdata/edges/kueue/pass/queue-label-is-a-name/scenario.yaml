description: A Job's queue label must be the name of an object.
needs: [kueue]
steps:
  - reject:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: a, labels: {kueue.x-k8s.io/queue-name: Team_A}}
      spec:
        template:
          spec:
            restartPolicy: Never
            terminationGracePeriodSeconds: 1
            containers: [{name: main, image: "${{ images.base }}", command: [sleep, "infinity"], resources: {requests: {cpu: 10m}}}]
    message: "queue-name]: Invalid value"

# A Job of Volcano with one pod, which runs until it is stopped.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: "${{ with.name }}"}
spec:
  queue: ${{ with.?queue.orValue('default') }}
  priorityClassName: ${{ with.?priority.orValue(null) }}
  tasks:
    - name: worker
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers: [{name: main, image: "${{ images.base }}", command: [sleep, infinity], resources: {requests: {cpu: 10m}}}]

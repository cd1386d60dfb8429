apiVersion: batch/v1
kind: Job
metadata:
  name: ${{ with.name }}-${{ index }}
  labels: {kueue.x-k8s.io/queue-name: "${{ with.name }}-${{ index }}", role: "${{ with.name }}"}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: "${{ images.base }}", command: [sleep, infinity], resources: {requests: {cpu: 10m}}}]

apiVersion: batch/v1
kind: Job
metadata:
  name: ${{ with.name }}
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: ${{ images.base }}
          command: [sleep, infinity]
          securityContext: ${{ cluster.securityContext }}
          resources:
            requests: {cpu: 100m}

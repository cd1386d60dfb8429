# A comment marks the line that the check must name.
apiVersion: batch/v1
kind: Job
metadata: {name: dispatched, namespace: red, labels: {kueue.x-k8s.io/queue-name: manager}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 16}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: provisioned, namespace: red, labels: {kueue.x-k8s.io/queue-name: on-demand}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 16}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: held, namespace: red, labels: {kueue.x-k8s.io/queue-name: paused}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 1}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: defaulted, namespace: blue, labels: {}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 1}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: unlabelled, namespace: red, labels: {}} # at fault
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 1}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: helper, namespace: tools, labels: {}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 1}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: guessed, namespace: green, labels: {kueue.x-k8s.io/queue-name: red}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 1}}}]
---
apiVersion: batch/v1beta1 # at fault
kind: CronJob
metadata: {name: old-version, namespace: red, labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 1}}}]
---
apiVersion: v1
kind: Pod # at fault
metadata: {name: framework-off, namespace: red, labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  containers: [{name: main, image: trainer}]

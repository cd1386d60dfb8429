# Kueue does not queue these, or it is not known whether they run.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  namespace: red
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {limits: {nvidia.com/gpu: 1}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: label-misspelt
  namespace: red
  labels: {kueue.x-k8s.io/queuename: main}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {limits: {nvidia.com/gpu: 1}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: elsewhere
  namespace: green
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {limits: {nvidia.com/gpu: 1}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: approved-first
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
  annotations: {kueue.x-k8s.io/admission-gated-by: example.com/budget}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {limits: {nvidia.com/gpu: 1}}
---
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: mpi
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec: {slotsPerWorker: 1}

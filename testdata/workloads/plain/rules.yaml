# The rules of one namespace.
apiVersion: v1
kind: LimitRange
metadata: {name: sizes, namespace: blue}
spec:
  limits: [{type: Container, max: {memory: 128Gi}, default: {memory: 1Gi}}]
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: budget, namespace: blue}
spec:
  hard: {requests.nvidia.com/gpu: 8}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: within-rules
  namespace: blue
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {limits: {nvidia.com/gpu: 8}}

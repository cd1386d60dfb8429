# A comment marks the line that the check must name.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: in-stages
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  replicatedJobs:
    - name: prepare
      replicas: 1
      template:
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: trainer
                  command: [python, train.py]
                  resources: {limits: {nvidia.com/gpu: 1}}
    - name: train
      replicas: 2
      dependsOn: [{name: prepare, status: Complete}]
      template:
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: trainer
                  command: [python, train.py]
                  resources: {limits: {nvidia.com/gpu: 2}}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: above-node
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  replicatedJobs:
    - name: driver
      replicas: 1
      template:
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: trainer
                  command: [python, train.py]
                  resources: {limits: {nvidia.com/gpu: 1}}
    - name: train
      replicas: 1
      template:
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: trainer
                  command: [python, train.py]
                  resources: {limits: {nvidia.com/gpu: 9}} # at fault

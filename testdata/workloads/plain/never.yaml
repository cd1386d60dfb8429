# None of these can ever run. A comment marks the line that the check must name.
apiVersion: batch/v1
kind: Job
metadata:
  name: misspelt-queue
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: mian} # at fault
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
  name: uncovered
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {requests: {ephemeral-storage: 1Gi}} # at fault
---
apiVersion: batch/v1
kind: Job
metadata:
  name: above-quota
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  parallelism: 3
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {limits: {nvidia.com/gpu: 8}} # at fault
---
apiVersion: batch/v1
kind: Job
metadata:
  name: above-quota-too
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  parallelism: 3
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {limits: {nvidia.com/gpu: 8}} # at fault
---
apiVersion: batch/v1
kind: Job
metadata:
  name: above-node
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {limits: {nvidia.com/gpu: 16}} # at fault
---
apiVersion: batch/v1
kind: Job
metadata:
  name: fragments
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  parallelism: 3 # at fault
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {limits: {nvidia.com/gpu: 5}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: no-flavor
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {pool: tpu} # at fault
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {limits: {nvidia.com/gpu: 1}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: no-node
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {zone: moon} # at fault
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {limits: {nvidia.com/gpu: 1}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: taint
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {reserved: "true"}
      tolerations: [{key: reserve, operator: Exists}] # at fault
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {limits: {nvidia.com/gpu: 1}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: no-priority
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/priority-class: urgnet} # at fault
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
  name: no-pod-priority
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  template:
    spec:
      restartPolicy: Never
      priorityClassName: urgent # at fault
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {limits: {nvidia.com/gpu: 1}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: unknown-field
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  paralelism: 2 # at fault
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
  name: webhook
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
  annotations: {kueue.x-k8s.io/job-min-parallelism: "7"} # at fault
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
  name: limit-range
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
          resources: {requests: {cpu: 1}, limits: {nvidia.com/gpu: 1, memory: 129Gi}} # at fault
---
apiVersion: batch/v1
kind: Job
metadata:
  name: resource-quota
  namespace: blue
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {limits: {nvidia.com/gpu: 5}} # at fault
---
apiVersion: v1
kind: Pod
metadata:
  name: trio-1
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/pod-group-name: trio}
  annotations: {kueue.x-k8s.io/pod-group-total-count: "3"} # at fault
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: trainer
      command: [python, train.py]
      resources: {limits: {nvidia.com/gpu: 5}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: gigabytes, namespace: red, labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: trainer, resources: {limits: {memory: 16GB}}}] # at fault
---
apiVersion: batch/v1
kind: Job
metadata: {name: other-scheduler, namespace: red, labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  template:
    spec:
      restartPolicy: Never
      schedulerName: volcano
      containers: [{name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 16}}}] # at fault

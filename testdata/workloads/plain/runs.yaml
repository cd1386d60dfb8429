# Kueue admits each of these.
apiVersion: batch/v1
kind: Job
metadata:
  name: small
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
          resources: {limits: {nvidia.com/gpu: 1}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: borrows
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  parallelism: 2
  suspend: true
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {limits: {nvidia.com/gpu: 8}}
---
apiVersion: batch/v1
kind: Job
metadata:
  generateName: quick-
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  parallelism: 3
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          command: ["false"]
          resources: {limits: {nvidia.com/gpu: 1}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: anywhere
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
  name: partial
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
  annotations: {kueue.x-k8s.io/job-min-parallelism: "1"}
spec:
  parallelism: 5
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {limits: {nvidia.com/gpu: 8}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: needs-more
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: trainer
      runtimeClassName: nvidia
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          envFrom: [{secretRef: {name: token}}]
          resources: {limits: {nvidia.com/gpu: 1}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: gated
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  template:
    spec:
      restartPolicy: Never
      schedulingGates: [{name: example.com/data}]
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {limits: {nvidia.com/gpu: 1}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: claims
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  template:
    spec:
      restartPolicy: Never
      resourceClaims: [{name: gpu, resourceClaimTemplateName: one-gpu}]
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {requests: {cpu: 1}, claims: [{name: gpu}]}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly
  namespace: red
spec:
  schedule: 0 3 * * *
  jobTemplate:
    metadata: {labels: {kueue.x-k8s.io/queue-name: main}}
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
apiVersion: v1
kind: Pod
metadata:
  name: alone
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: trainer
      command: [python, train.py]
      resources: {limits: {nvidia.com/gpu: 1}}
---
apiVersion: v1
kind: Pod
metadata:
  name: pair-1
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/pod-group-name: pair}
  annotations: {kueue.x-k8s.io/pod-group-total-count: "2"}
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: trainer
      command: [python, train.py]
      resources: {limits: {nvidia.com/gpu: 5}}
---
apiVersion: v1
kind: Pod
metadata:
  name: pair-2
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/pod-group-name: pair}
  annotations: {kueue.x-k8s.io/pod-group-total-count: "2"}
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: trainer
      command: [python, train.py]
      resources: {limits: {nvidia.com/gpu: 5}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: server
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  replicas: 2
  selector: {matchLabels: {app: server}}
  template:
    metadata: {labels: {app: server}}
    spec:
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {limits: {nvidia.com/gpu: 1}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: large-server
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  replicas: 3
  selector: {matchLabels: {app: large-server}}
  template:
    metadata: {labels: {app: large-server}}
    spec:
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {limits: {nvidia.com/gpu: 8}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: store
  namespace: red
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  replicas: 2
  selector: {matchLabels: {app: store}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {storageClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  template:
    metadata: {labels: {app: store}}
    spec:
      containers:
        - name: main
          image: trainer
          command: [python, train.py]
          resources: {limits: {nvidia.com/gpu: 1}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: bare
  namespace: red
spec:
  queueName: main
  podSets:
    - name: main
      count: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: trainer
              command: [python, train.py]
              resources: {limits: {nvidia.com/gpu: 1}}
---
# A Job without labels gets those of its pod template.
apiVersion: batch/v1
kind: Job
metadata: {name: inherits-label, namespace: red}
spec:
  parallelism: 2
  activeDeadlineSeconds: 1
  template:
    metadata: {labels: {kueue.x-k8s.io/queue-name: main}}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 1}}}]

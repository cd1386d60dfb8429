# The work that runs on the cluster. Red borrows 4 GPUs, and pods that Kueue does not manage use half of the CPUs.
apiVersion: batch/v1
kind: Job
metadata: {name: first, namespace: red, labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: trainer, env: [{name: TOKEN, value: not-for-reports}], resources: {limits: {nvidia.com/gpu: 8}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: second, namespace: red, labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/priority-class: low}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 4}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: stray-1, namespace: default}
spec:
  nodeSelector: {kubernetes.io/hostname: gpu-1}
  tolerations: [{key: gpu, operator: Exists}]
  containers: [{name: main, image: server, resources: {requests: {cpu: 16}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: stray-2, namespace: default}
spec:
  nodeSelector: {kubernetes.io/hostname: gpu-2}
  tolerations: [{key: gpu, operator: Exists}]
  containers: [{name: main, image: server, resources: {requests: {cpu: 16}}}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: low}
value: -1
---
# This allows the urgent Job only once it has evicted the second one.
apiVersion: v1
kind: ResourceQuota
metadata: {name: gpus, namespace: red}
spec:
  hard: {requests.nvidia.com/gpu: 16}

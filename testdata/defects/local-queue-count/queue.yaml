apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: "${{ id }}-${{ with.name }}"}
spec:
  namespaceSelector: {}
  queueingStrategy: StrictFIFO
  resourceGroups:
    - coveredResources: [cpu]
      flavors: [{name: "${{ id }}", resources: [{name: cpu, nominalQuota: 10m}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: "${{ with.name }}"}
spec: {clusterQueue: "${{ id }}-${{ with.name }}"}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: ${{ with.name }}
  labels: {kueue.x-k8s.io/queue-name: "${{ with.name }}"}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: main, image: "${{ images.base }}", command: [sleep, infinity], resources: {requests: {cpu: 20m}}}

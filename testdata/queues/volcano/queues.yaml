apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: speech}
spec:
  reclaimable: true
  guarantee: {resource: {nvidia.com/gpu: 2}}
  deserved: {nvidia.com/gpu: 6}
  capability: {nvidia.com/gpu: 12}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: vision}
spec:
  deserved: {nvidia.com/gpu: 10}

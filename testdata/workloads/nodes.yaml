apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: gpu-1, labels: {kubernetes.io/hostname: gpu-1, pool: gpu}}
    spec: &tainted {taints: [{key: gpu, effect: NoSchedule}]}
    status: &large {allocatable: {cpu: 32, memory: 128Gi, nvidia.com/gpu: 8, pods: 110}}
  - apiVersion: v1
    kind: Node
    metadata: {name: gpu-2, labels: {kubernetes.io/hostname: gpu-2, pool: gpu}}
    spec: *tainted
    status: *large
  - apiVersion: v1
    kind: Node
    metadata: {name: gpu-3, labels: {kubernetes.io/hostname: gpu-3, pool: gpu, reserved: "true"}}
    spec: {taints: [{key: reserved, effect: NoSchedule}]}
    status: *large

apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-1
      labels: {gpu: h100, kubernetes.io/hostname: gpu-1}
    spec: &spec
      taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
    status: &status
      allocatable: {cpu: 95690m, memory: 1000Gi, nvidia.com/gpu: "8", pods: "110", hugepages-2Mi: "0"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-2
      labels: {gpu: h100, kubernetes.io/hostname: gpu-2}
    spec: *spec
    status: *status

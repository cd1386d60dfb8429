# The nodes of the folder sound, as on EKS.
simulation:
  nodes:
    - {count: 2, labels: {pool: shared}, allocatable: {cpu: 48, memory: 480Gi, nvidia.com/gpu: 8}}
    - count: 2
      labels: {pool: racks, example.com/rack: one}
      taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
      allocatable: {cpu: 64, memory: 512Gi, nvidia.com/gpu: 8}
    - {labels: {pool: mig}, allocatable: {cpu: 8, memory: 32Gi, nvidia.com/mig-1g.10gb: 7}}
    - {labels: {pool: mig}, allocatable: {cpu: 8, memory: 32Gi, nvidia.com/mig-3g.40gb: 2}}
    - count: 2
      labels: {pool: fabric, site: fabric, eks.amazonaws.com/nodegroup: fabric}
      taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
      allocatable: {cpu: 96, memory: 512Gi, nvidia.com/gpu: 8, vpc.amazonaws.com/efa: 4, hugepages-2Mi: 1Gi}
    - {labels: {pool: plain}, allocatable: {cpu: 8, memory: 32Gi}}
acceptedFindings:
  not-on-nodes/plain/example.com/licence: Only our own Workloads ask for licences.

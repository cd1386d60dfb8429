# The nodes of the folder broken, as on GKE.
simulation:
  nodes:
    - {labels: {pool: cpu, cloud.google.com/gke-nodepool: cpu}}
    - {labels: {card: h100}, allocatable: {nvidia.com/gpu: 8}}
    - {labels: {pool: racks, example.com/rack: one}, allocatable: {nvidia.com/gpu: 8}}
    - {labels: {pool: twice}, allocatable: {cpu: 32, memory: 64Gi, nvidia.com/gpu: 8}}
    - {labels: {pool: tainted}, allocatable: {cpu: 16}}
    - {labels: {pool: tainted}, taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}], allocatable: {cpu: 96, nvidia.com/gpu: 8}}
    - {labels: {pool: capped}, allocatable: {cpu: 8, nvidia.com/gpu: 8}}
acceptedFindings:
  held/research: It was held last spring.

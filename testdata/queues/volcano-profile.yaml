simulation: {nodes: [{count: 2, allocatable: {cpu: 16, memory: 64Gi, pods: 110, nvidia.com/gpu: 8}}]}

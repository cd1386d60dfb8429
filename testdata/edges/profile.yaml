# The scenarios in this folder run with this profile, in simulation and on the local cluster.
simulation:
  nodes: [{count: 3, allocatable: {cpu: 4, memory: 16Gi, pods: 110}}]
timeouts: {step: 25s}

# None of the largest nodes is usable, each for a different reason.
simulation:
  nodes:
    - allocatable: {cpu: "96", memory: 384Gi}
      taints: [{key: example.com/gpu, effect: NoSchedule}]
    - allocatable: {cpu: "64", memory: 256Gi}
      cordoned: true
    - allocatable: {cpu: "48", memory: 192Gi}
      notReady: true
    - allocatable: {cpu: "32", memory: 128Gi}
      used: {cpu: 31990m}
    - allocatable: {cpu: "16", memory: 64Gi, pods: "1"}
      used: {cpu: 100m}
    - allocatable: {cpu: 7910m, memory: 30Gi}
      used: {cpu: 5233m, memory: 20Gi}
    - count: 2
      allocatable: {cpu: 940m, memory: 2Gi}
      used: {cpu: 350m}

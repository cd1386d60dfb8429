# Each other file here is one kind of sound configuration, on a pool of nodes of its own.
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
integrations: {frameworks: [batch/job]}
fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}
admissionFairSharing: {usageHalfLifeTime: 168h, usageSamplingInterval: 5m, resourceWeights: {cpu: 0, memory: 0, nvidia.com/gpu: 1}}
resources: {deviceClassMappings: [{name: gpu, deviceClassNames: [gpu.nvidia.com]}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: teams}

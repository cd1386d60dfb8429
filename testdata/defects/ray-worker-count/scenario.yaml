description: A RayCluster counts a worker that has replaced a lost one. Fifty losses give the race fifty chances.
needs: [kuberay]
setup:
  - apply: cluster.yaml
  - expect: {apiVersion: ray.io/v1, kind: RayCluster, status: {readyWorkerReplicas: 1}}
steps:
  - include: ten-losses.yaml
  - include: ten-losses.yaml
  - include: ten-losses.yaml
  - include: ten-losses.yaml
  - include: ten-losses.yaml

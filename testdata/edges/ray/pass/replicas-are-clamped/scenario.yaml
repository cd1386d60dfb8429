description: A worker group has at least minReplicas pods.
needs: [kuberay]
steps:
  - apply:
      apiVersion: ray.io/v1
      kind: RayCluster
      metadata: {name: r}
      spec:
        headGroupSpec:
          enableIngress: false
          template: {spec: {terminationGracePeriodSeconds: 1, containers: [{name: ray, image: ray}]}}
        workerGroupSpecs:
          - groupName: w
            replicas: 0
            minReplicas: 2
            template: {spec: {terminationGracePeriodSeconds: 1, containers: [{name: ray, image: ray}]}}
  - expect:
      apiVersion: ray.io/v1
      kind: RayCluster
      metadata: {name: r}
      status: {state: ready, readyWorkerReplicas: 2}
    timeout: 30s

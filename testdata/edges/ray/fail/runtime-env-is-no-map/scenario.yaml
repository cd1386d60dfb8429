description: A RayJob whose runtime environment is not a map does not start.
needs: [kuberay]
steps:
  - apply:
      apiVersion: ray.io/v1
      kind: RayJob
      metadata: {name: j}
      spec:
        entrypoint: sleep 1
        runtimeEnvYAML: torch
        rayClusterSpec:
          headGroupSpec:
            enableIngress: false
            template: {spec: {terminationGracePeriodSeconds: 1, containers: [{name: ray, image: ray}]}}
  - expect:
      apiVersion: ray.io/v1
      kind: RayCluster
    count: 1
    timeout: 3s

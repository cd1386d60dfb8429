description: The operator does not start a RayCluster that has labels among its rayStartParams.
needs: [kuberay]
steps:
  - apply:
      apiVersion: ray.io/v1
      kind: RayCluster
      metadata: {name: r}
      spec:
        headGroupSpec:
          enableIngress: false
          rayStartParams: {labels: a=b}
          template: {spec: {terminationGracePeriodSeconds: 1, containers: [{name: ray, image: ray}]}}
  - expect:
      apiVersion: ray.io/v1
      kind: RayCluster
      metadata: {name: r}
      status: {state: ready}
    timeout: 3s

description: A pod has KubeRay's labels, and those of its group.
needs: [kuberay]
steps:
  - apply:
      apiVersion: ray.io/v1
      kind: RayCluster
      metadata: {name: r}
      spec:
        headGroupSpec:
          enableIngress: false
          labels: {zone: a}
          template: {spec: {terminationGracePeriodSeconds: 1, containers: [{name: ray, image: ray}]}}
  - expect:
      apiVersion: v1
      kind: Pod
      metadata: {labels: {zone: a, ray.io/is-ray-node: "yes", ray.io/identifier: r-head, app.kubernetes.io/name: kuberay}}
    count: 1
    timeout: 30s

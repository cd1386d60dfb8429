description: A head keeps running after its own command ends, since Ray starts after that command.
needs: [kuberay]
steps:
  - apply:
      apiVersion: ray.io/v1
      kind: RayCluster
      metadata: {name: r}
      spec:
        headGroupSpec:
          enableIngress: false
          template: {spec: {terminationGracePeriodSeconds: 1, containers: [{name: ray, image: ray, command: [sleep, "1"]}]}}
  - expect:
      apiVersion: v1
      kind: Pod
      status: {phase: Running}
    count: 1
    save: head
    timeout: 30s
  - hold:
      apiVersion: v1
      kind: Pod
      status: {phase: Running}
    same: head
    for: 3s

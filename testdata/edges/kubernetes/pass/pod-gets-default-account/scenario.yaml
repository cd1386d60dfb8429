description: A pod runs as the default ServiceAccount, whose token it mounts.
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p}
      spec:
        containers: [{name: c, image: i}]
  - expect: {apiVersion: v1, kind: Pod, spec: {serviceAccountName: default}, status: {phase: Running}}
    check: self.spec.volumes.exists(v, v.name.startsWith('kube-api-access'))

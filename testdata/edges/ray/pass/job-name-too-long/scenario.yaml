description: A RayJob with a name of 48 characters fails validation.
needs: [kuberay]
steps:
  - apply:
      apiVersion: ray.io/v1
      kind: RayJob
      metadata: {name: jjjjjjjjjjjjjjjjjjjjjjjjjjjjjjjjjjjjjjjjjjjjjjjj}
      spec:
        entrypoint: sleep 1
        rayClusterSpec:
          headGroupSpec:
            enableIngress: false
            template: {spec: {terminationGracePeriodSeconds: 1, containers: [{name: ray, image: ray}]}}
  - expect:
      apiVersion: ray.io/v1
      kind: RayJob
      status: {jobDeploymentStatus: ValidationFailed}
    timeout: 30s

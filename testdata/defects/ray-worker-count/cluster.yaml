apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: ray}
spec:
  headGroupSpec:
    template: &template
      spec:
        terminationGracePeriodSeconds: 0
        containers:
          - name: ray
            image: ${{ images.ray }}
            resources: {requests: {cpu: 10m}}
            # KubeRay's own probe waits ten seconds, and the race needs a worker that is ready at once.
            readinessProbe: {exec: {command: ["true"]}}
  workerGroupSpecs: [{groupName: workers, replicas: 1, template: *template}]

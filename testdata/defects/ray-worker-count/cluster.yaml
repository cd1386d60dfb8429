apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: ray}
spec:
  headGroupSpec:
    template: &template
      spec:
        terminationGracePeriodSeconds: 0
        containers: [{name: ray, image: "${{ images.ray }}", resources: {requests: {cpu: 10m}}}]
  workerGroupSpecs: [{groupName: workers, replicas: 1, template: *template}]

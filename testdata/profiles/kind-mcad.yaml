# Upstream publishes no image of these releases, so make test-kind adds this profile where Docker has your own of both.
kind:
  loadImages: [mcad-controller:v1.40.0, mcad-controller:v1.36.0]
components:
  mcad:
    image: mcad-controller
    install:
      module: github.com/project-codeflare/multi-cluster-app-dispatcher
      chart: deployment/mcad-controller
      values:
        loglevel: 4
        resources: {requests: {cpu: 100m, memory: 256Mi}}
        # The chart's way to give MCAD rights on one more resource.
        coscheduler: {rbac: {apiGroup: ray.io, resource: rayclusters}}

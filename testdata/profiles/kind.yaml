# The profile of make test-kind, which has not been run. Nor have these two charts and images been fetched from here.
kind:
  config: ../kind.yaml
timeouts:
  # Each node pulls its images on first use, which takes minutes.
  step: 10m
components:
  mcad:
    image: quay.io/project-codeflare/mcad-controller
    install:
      module: github.com/project-codeflare/multi-cluster-app-dispatcher
      chart: deployment/mcad-controller
      values:
        loglevel: 4
        resources: {requests: {cpu: 100m, memory: 256Mi}}
  yunikorn:
    install:
      chart: https://github.com/apache/yunikorn-release/releases/download/v{version}/yunikorn-{version}.tgz

# The profile of make test-kind, which has not been run. Nor has YuniKorn's chart been fetched from this address.
kind:
  config: ../kind.yaml
timeouts:
  # Each node pulls its images on first use, which takes minutes.
  step: 10m
components:
  yunikorn:
    install:
      chart: https://github.com/apache/yunikorn-release/releases/download/v{version}/yunikorn-{version}.tgz

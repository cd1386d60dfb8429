# The profile of make test-kind. Each node pulls its images on first use, which takes minutes.
kind:
  config: ../kind.yaml
timeouts:
  step: 10m

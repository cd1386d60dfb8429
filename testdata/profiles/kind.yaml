# The profile of make test-kind. That target has never been run, and YuniKorn's chart has never been fetched from this address.
kind:
  config: ../kind.yaml
components:
  yunikorn:
    install:
      chart: https://github.com/apache/yunikorn-release/releases/download/v{version}/yunikorn-{version}.tgz
      # By default a node asks the registry at each start, which can outlast the timeouts of a scenario with a restart.
      values:
        image: {pullPolicy: IfNotPresent}
        web: {image: {pullPolicy: IfNotPresent}}
        admissionController: {image: {pullPolicy: IfNotPresent}}

# A component that is shipped like a batch scheduler: with a Job that makes a Secret, and an operator that creates one of its Deployments.
name: stand
namespace: stand
install: {manifests: [install.yaml]}
controllers:
  - {deployment: manager, source: .}
  - {deployment: operator, source: .}
  - {deployment: worker, source: ., environment: {dir: tools}}
jobs:
  - {name: init, source: .}
apis:
  - {apiVersion: example.com/v1, kind: Widget}
settings:
  level: {default: info, env: LEVEL}
ready:
  - get: {apiVersion: example.com/v1, kind: Pool, metadata: {name: default}}
    check: has(self.spec.size)

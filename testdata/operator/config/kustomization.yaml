resources: [crd.yaml, rbac.yaml, deployment.yaml, webhook.yaml]

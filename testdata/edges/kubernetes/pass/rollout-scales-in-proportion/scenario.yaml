description: A Deployment that is scaled in the middle of a rollout gives pods to both ReplicaSets.
steps:
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: d}
      spec:
        replicas: 4
        selector: {matchLabels: {app: d}}
        template:
          metadata: {labels: {app: d}}
          spec: {containers: [{name: c, image: i}]}
  - expect: {apiVersion: apps/v1, kind: Deployment, status: {replicas: 4, readyReplicas: 4}}
  - patch: {apiVersion: apps/v1, kind: Deployment, spec: {template: {spec: {nodeSelector: {such: none}}}}}
  - expect: {apiVersion: apps/v1, kind: Deployment, status: {replicas: 5, updatedReplicas: 2}}
  - patch: {apiVersion: apps/v1, kind: Deployment, spec: {replicas: 8}}
  - expect: {apiVersion: apps/v1, kind: Deployment, status: {replicas: 10, updatedReplicas: 4, readyReplicas: 6}}

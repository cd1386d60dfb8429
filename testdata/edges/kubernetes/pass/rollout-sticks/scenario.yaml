description: A rollout whose new pods never start keeps as many old pods as maxUnavailable requires.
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
  - expect: {apiVersion: apps/v1, kind: Deployment, status: {replicas: 5, updatedReplicas: 2, readyReplicas: 3, unavailableReplicas: 2}}
  - hold: {apiVersion: apps/v1, kind: Deployment, status: {conditions: [{type: Available, status: "True"}]}}
    for: 2s

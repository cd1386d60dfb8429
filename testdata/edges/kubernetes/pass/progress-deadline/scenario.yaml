description: A Deployment whose pod fits on no node exceeds its progress deadline.
steps:
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: d}
      spec:
        progressDeadlineSeconds: 2
        selector: {matchLabels: {app: d}}
        template:
          metadata: {labels: {app: d}}
          spec: {nodeSelector: {such: none}, containers: [{name: c, image: i}]}
  - expect: {apiVersion: apps/v1, kind: Deployment, status: {conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}}

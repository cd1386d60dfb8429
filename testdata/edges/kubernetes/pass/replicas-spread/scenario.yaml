description: A Deployment's pods go to different nodes.
steps:
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: d}
      spec:
        replicas: 3
        selector: {matchLabels: {app: d}}
        template:
          metadata: {labels: {app: d}}
          spec: {containers: [{name: c, image: i}]}
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Running}}
    count: 3
    save: pods
  - expect: {apiVersion: apps/v1, kind: Deployment}
    check: size(saved.pods.map(p, p.spec.nodeName).distinct()) > 1
    timeout: 3s

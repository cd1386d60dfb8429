description: A Service lists the pods that it selects.
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: p, labels: {app: d}}
      spec:
        containers: [{name: c, image: i}]
  - apply: {apiVersion: v1, kind: Service, metadata: {name: s}, spec: {selector: {app: d}, ports: [{port: 80}]}}
  - expect: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, endpoints: [{targetRef: {name: p}}]}

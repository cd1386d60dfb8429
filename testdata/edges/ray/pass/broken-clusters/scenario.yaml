description: KubeRay's schema rejects each of these RayClusters.
needs: [kuberay]
cases:
  - name: group-twice
    spec: {headGroupSpec: {enableIngress: false, template: {spec: {containers: [{name: ray}]}}}, workerGroupSpecs: [{groupName: w, template: {spec: {containers: [{name: ray}]}}}, {groupName: w, template: {spec: {containers: [{name: ray}]}}}]}
    message: "Duplicate value"
  - name: no-containers
    spec: {headGroupSpec: {enableIngress: false, template: {spec: {restartPolicy: Never}}}}
    message: "containers: Required value"
  - name: misspelt-field
    spec: {headGroupSpec: {enableIngress: false, template: {spec: {containers: [{name: ray, imge: ray}]}}}}
    message: "unknown field"
  - name: port-without-number
    spec: {headGroupSpec: {enableIngress: false, template: {spec: {containers: [{name: ray, ports: [{name: gcs}]}]}}}}
    message: "containerPort: Required value"
  - name: variable-twice
    spec: {headGroupSpec: {enableIngress: false, template: {spec: {containers: [{name: ray, env: [{name: A}, {name: A}]}]}}}}
    message: "Duplicate value"
  - name: upscaling-mode
    spec: {autoscalerOptions: {upscalingMode: Fast}, headGroupSpec: {enableIngress: false, template: {spec: {containers: [{name: ray}]}}}}
    message: "Unsupported value"
steps:
  - reject:
      apiVersion: ray.io/v1
      kind: RayCluster
      metadata: {name: r}
      spec: ${{ case.spec }}
    message: ${{ case.message }}

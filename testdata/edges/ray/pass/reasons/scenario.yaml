description: A ready RayCluster gives the reasons for its conditions.
needs: [kuberay]
steps:
  - apply:
      apiVersion: ray.io/v1
      kind: RayCluster
      metadata: {name: r}
      spec:
        headGroupSpec:
          enableIngress: false
          template: {spec: {terminationGracePeriodSeconds: 1, containers: [{name: ray, image: ray}]}}
  - expect:
      apiVersion: ray.io/v1
      kind: RayCluster
      metadata: {name: r}
      status: {conditions: [{type: HeadPodReady, status: "True", reason: HeadPodRunningAndReady}, {type: RayClusterProvisioned, status: "True", reason: AllPodRunningAndReadyFirstTime}, {type: RayClusterSuspending, status: "False"}]}
    timeout: 30s

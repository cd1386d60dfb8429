# failed: did you mean "Running"?
description: a value outside an enum in CEL
invariants: ["size(objects('v1', 'Pod').filter(p, p.status.phase == 'running')) <= 1"]
steps:
  - expect: {apiVersion: v1, kind: Pod}
---
# failed: text is compared with a number
description: a value of a ConfigMap is not a number
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {replicas: "3"}}
  - {hold: {apiVersion: v1, kind: ConfigMap}, check: self.data.replicas != 3}
---
# failed: no Job ever had "failed" as status.conditions[].type; did you mean "Failed"?
description: a misspelt condition
steps:
  - apply: {apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
  - {hold: {apiVersion: batch/v1, kind: Job}, check: "!condition(self, 'failed')"}
---
# failed: spec.unschedulable is true
description: an invariant sees the nodes
invariants: ["objects('v1', 'Node').all(n, !has(n.spec.unschedulable))"]
steps:
  - node: {name: "${{ nodes[0].name }}", cordon: true}
---
# failed: says neverExists, and Node
description: neverExists sees the nodes
steps:
  - {expect: {apiVersion: v1, kind: Node, spec: {unschedulable: true}}, count: 0, neverExists: true}
  - node: {name: "${{ nodes[0].name }}", cordon: true}
---
# failed: its namespace does not exist
description: a missing namespace does not count as a rejection of the object
steps:
  - {reject: {apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: "missing-${{ id }}"}}, message: not found}
---
# passed
description: manifests serve as patterns
steps:
  - apply: &manifests
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {creationTimestamp: null, name: web}
        spec:
          selector: {matchLabels: {app: web}}
          strategy: {}
          template:
            metadata: {creationTimestamp: null, labels: {app: web}}
            spec: {containers: [{name: c, image: i, resources: {}}]}
        status: {}
      - apiVersion: v1
        kind: Pod
        metadata: {name: p, annotations: {}}
        spec:
          hostNetwork: false
          nodeSelector: {}
          tolerations: []
          containers: [{name: c, image: i, args: [], env: [{name: A, value: ""}], resources: {requests: {cpu: 0.5, memory: 1024Mi}}}]
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {token: open-sesame}}
  - expect: *manifests
  - delete: *manifests
---
# failed: no Workload ever had "Finshed" as status.conditions[].type; did you mean "Finished"?
description: a near miss of a component's vocabulary
needs: [kueue]
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: j, labels: {kueue.x-k8s.io/queue-name: none}}
      spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}
  - {expect: {apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload}, check: "!condition(self, 'Finshed')"}

- expect: {apiVersion: v1, kind: Pod, metadata: {labels: {ray.io/node-type: worker}}}
  count: 1
  save: lost
- delete: {apiVersion: v1, kind: Pod, metadata: {name: "${{ saved.lost[0].metadata.name }}"}}
- name: another worker is ready
  expect: {apiVersion: v1, kind: Pod, metadata: {labels: {ray.io/node-type: worker}}, status: {conditions: [{type: Ready, status: "True"}]}}
  check: self.metadata.uid != saved.lost[0].metadata.uid
  count: 1
- name: the RayCluster counts it
  expect: {apiVersion: ray.io/v1, kind: RayCluster, status: {readyWorkerReplicas: 1}}
  timeout: 30s

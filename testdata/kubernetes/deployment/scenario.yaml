description: A Deployment replaces a lost pod, rolls out a change and scales.
cases: [{name: RollingUpdate, surge: 1}, {name: Recreate, surge: 0}]
invariants:
  - size(objects('v1', 'Pod').filter(p, !has(p.metadata.deletionTimestamp))) <= 3 + case.surge
steps:
  - {apply: deployment.yaml, with: {replicas: 3, version: old}}
  - expect: {apiVersion: apps/v1, kind: Deployment, status: {readyReplicas: 3, conditions: [{type: Available, status: "True"}]}}
  - {delete: {apiVersion: v1, kind: Pod}, limit: 1}
  - {expect: {apiVersion: v1, kind: Pod, status: {phase: Running}}, count: 3}
  - {apply: deployment.yaml, with: {replicas: 3, version: new}}
  - {expect: {apiVersion: v1, kind: Pod, metadata: {labels: {version: old}}}, count: 0}
  - expect: {apiVersion: apps/v1, kind: Deployment, status: {replicas: 3, updatedReplicas: 3, readyReplicas: 3}}
  - {apply: deployment.yaml, with: {replicas: 1, version: new}}
  - {expect: {apiVersion: v1, kind: Pod}, count: 1}
  - {expect: {apiVersion: apps/v1, kind: ReplicaSet}, count: 2}

# yaml-language-server: $schema=schema.json
description: A Job that exceeds the quota waits, and starts when the quota is freed.
needs: [kueue]
setup:
  - apply: queue.yaml
steps:
  - apply: job.yaml
    with: {name: first}
  - name: the first Job takes all the quota
    expect: {apiVersion: batch/v1, kind: Job, metadata: {name: first}, status: {ready: 1}}
  - apply: job.yaml
    with: {name: second}
  - name: Kueue has seen the second Job
    expect: {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, status: {pendingWorkloads: 1}}
  - name: the second Job waits
    hold: {apiVersion: batch/v1, kind: Job, metadata: {name: second}, spec: {suspend: true}}
    for: 2s
  - delete: {apiVersion: batch/v1, kind: Job, metadata: {name: first}}
  - name: the second Job runs
    expect: {apiVersion: batch/v1, kind: Job, metadata: {name: second}, status: {ready: 1}}

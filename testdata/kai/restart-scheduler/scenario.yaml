description: After a restart, the scheduler still counts running pods against their queue's limit.
needs: [kai]
setup:
  - apply: ../queue.yaml
steps:
  - {apply: ../job.yaml, with: {name: first, pods: 2}}
  - {expect: &running {apiVersion: v1, kind: Pod, status: {phase: Running}}, count: 2}
  - {restart: kai/kai-scheduler-default, kill: true}
  - {apply: ../job.yaml, with: {name: large, pods: 2}}
  - {apply: ../job.yaml, with: {name: small, pods: 1}}
  - {name: the Job that fits starts, expect: {apiVersion: batch/v1, kind: Job, metadata: {name: small}, status: {ready: 1}}}
  - {name: the other waits, hold: *running, count: 3, for: 3s}

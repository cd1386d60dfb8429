description: Jobs complete, retry, run out of time and can be suspended.
steps:
  - {apply: ../job.yaml, with: {name: three, seconds: 1, parallelism: 2, completions: 3}}
  - {apply: ../job.yaml, with: {name: retried, seconds: 1, exit: 1, backoffLimit: 1}}
  - {apply: ../job.yaml, with: {name: late, seconds: 600, deadline: 3}}
  - {apply: ../job.yaml, with: {name: paused, seconds: 600}}
  - expect: &running {apiVersion: batch/v1, kind: Job, metadata: {name: paused}, status: {ready: 1}}
  - patch: {apiVersion: batch/v1, kind: Job, metadata: {name: paused}, spec: {suspend: true}}
  - name: suspending fails no pod
    expect: {apiVersion: batch/v1, kind: Job, metadata: {name: paused}, status: {active: 0, failed: 0, conditions: [{type: Suspended, status: "True"}]}}
  - patch: {apiVersion: batch/v1, kind: Job, metadata: {name: paused}, spec: {suspend: false}}
  - expect: *running
  - expect:
      - {apiVersion: batch/v1, kind: Job, metadata: {name: three}, status: {succeeded: 3, conditions: [{type: Complete, reason: CompletionsReached}]}}
      - {apiVersion: batch/v1, kind: Job, metadata: {name: retried}, status: {failed: 2, conditions: [{type: Failed, reason: BackoffLimitExceeded}]}}
      - {apiVersion: batch/v1, kind: Job, metadata: {name: late}, status: {failed: 1, conditions: [{type: Failed, reason: DeadlineExceeded}]}}

# For lost: --crash=volcano --crash-at=delete:commands:1:lost
# For interrupted: --crash=volcano --crash-at=patch:pods:1
description: A command aborts a Job.
needs: [volcano]
cases: [{name: lost}, {name: interrupted}]
steps:
  - {apply: ../volcano-job.yaml, with: {name: work}}
  - expect: {apiVersion: batch.volcano.sh/v1alpha1, kind: Job, status: {running: 1}}
  - apply:
      apiVersion: bus.volcano.sh/v1alpha1
      kind: Command
      metadata: {name: abort}
      action: AbortJob
      target: {apiVersion: batch.volcano.sh/v1alpha1, kind: Job, name: work, uid: unused}
  - name: the Job is aborted
    expect: {apiVersion: batch.volcano.sh/v1alpha1, kind: Job, status: {state: {phase: Aborted}}}

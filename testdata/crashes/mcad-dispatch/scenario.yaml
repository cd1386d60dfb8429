description: An AppWrapper that has waited for its quota starts running, and keeps its Job.
needs: [mcad]
cases:
  - {name: killed} # --crash=mcad --crash-at=create:jobs:1
  - {name: unanswered} # --crash=mcad --crash-at=create:jobs:1:lost
setup:
  - start: mcad
    with: {quota: true, backoff: 2}
steps:
  - apply: wrapper.yaml
  - name: it waits, since there is no tree
    expect: {apiVersion: workload.codeflare.dev/v1beta1, kind: AppWrapper, status: {conditions: [{type: Backoff}]}}
  - apply: tree.yaml
  - name: the AppWrapper runs
    expect: {apiVersion: workload.codeflare.dev/v1beta1, kind: AppWrapper, status: {state: Running}}
    timeout: 30s
  - name: MCAD has time to work off its delayed events
    hold: {apiVersion: workload.codeflare.dev/v1beta1, kind: AppWrapper}
    for: 8s
  - name: it has its Job
    expect: {apiVersion: batch/v1, kind: Job, status: {ready: 1}}
    timeout: 20s

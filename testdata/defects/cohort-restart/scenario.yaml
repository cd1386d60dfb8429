description: After a restart, a queue does not use the quota that it has lent within its tree. Ten trees give the race ten chances.
needs: [kueue]
real: true
setup:
  - apply: {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: "${{ id }}"}}
  - repeat: 10
    apply:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: Cohort
      metadata: {name: "${{ id }}-branch-${{ index }}"}
      spec: {parentName: "${{ id }}-root-${{ index }}"}
  - {apply: queue.yaml, repeat: 10, with: {name: late, cohort: root, cpu: 10m}}
  - {apply: queue.yaml, repeat: 10, with: {name: running, cohort: branch, cpu: "0"}}
  - {apply: job.yaml, repeat: 10, with: {name: running}}
  - {name: each tree is full, expect: {apiVersion: batch/v1, kind: Job, status: {ready: 1}}, count: 10}
steps:
  - {apply: job.yaml, repeat: 10, with: {name: late}}
  - name: Kueue has tried the late Jobs
    expect: {apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, status: {conditions: [{type: QuotaReserved, status: "False"}]}}
    count: 10
  - restart: kueue
  - name: they still wait
    hold: {apiVersion: batch/v1, kind: Job, metadata: {labels: {role: late}}, spec: {suspend: true}}
    for: 3s

description: After a restart, a queue does not borrow what another queue of its cohort already uses. Ten cohorts give the race ten chances.
needs: [kueue]
real: true
setup:
  - apply: {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: "${{ id }}"}}
  - repeat: 10
    apply:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: Cohort
      metadata: {name: "${{ id }}-${{ index }}"}
      spec: {resourceGroups: [{coveredResources: [cpu], flavors: [{name: "${{ id }}", resources: [{name: cpu, nominalQuota: 10m}]}]}]}
  - {apply: queue.yaml, repeat: 10, with: {name: late}}
  - {apply: queue.yaml, repeat: 10, with: {name: running}}
  - {apply: job.yaml, repeat: 10, with: {name: running}}
  - {name: each cohort is full, expect: {apiVersion: batch/v1, kind: Job, status: {ready: 1}}, count: 10}
steps:
  - {apply: job.yaml, repeat: 10, with: {name: late}}
  - name: Kueue has tried the late Jobs
    expect: {apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, status: {conditions: [{type: QuotaReserved, status: "False"}]}}
    count: 10
  - restart: kueue
  - name: they still wait
    hold: {apiVersion: batch/v1, kind: Job, metadata: {labels: {role: late}}, spec: {suspend: true}}
    for: 3s

description: A ClusterQueue that is being deleted admits no new Job, even after a restart. Ten queues give the race ten chances.
needs: [kueue]
setup:
  - apply: {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: "${{ id }}"}}
  - {apply: queue.yaml, repeat: 10}
  - {apply: job.yaml, repeat: 10, with: {name: first}}
  - name: each queue runs a Job, and has room for another
    expect: {apiVersion: batch/v1, kind: Job, status: {ready: 1}}
    count: 10
steps:
  - delete: {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue}
    wait: false
  - expect: {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, status: {conditions: [{type: Active, reason: Terminating}]}}
  - {apply: job.yaml, repeat: 10, with: {name: second}}
  - name: Kueue has seen the new Jobs
    expect: {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, status: {pendingWorkloads: 1}}
  - name: they wait
    hold: &waiting {apiVersion: batch/v1, kind: Job, metadata: {labels: {round: second}}, spec: {suspend: true}}
    for: 2s
  - restart: kueue
  - name: they still wait
    hold: *waiting

description: A LocalQueue counts the Job that waits at the head of its StrictFIFO ClusterQueue.
needs: [kueue]
steps:
  - apply: {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: "${{ id }}"}}
  # The defect is a race, so the scenario tries it on twenty queues.
  - name: twenty queues each get a Job that does not fit
    apply: queue.yaml
    repeat: 20
    with: {name: "queue-${{ index }}"}
  - name: each ClusterQueue counts its Job
    expect: {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, status: {pendingWorkloads: 1}}
    count: 20
  - name: each LocalQueue counts it too
    expect: {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, status: {pendingWorkloads: 1}}
    count: 20
    timeout: 20s

name: kubernetes
labels:
  - batch.kubernetes.io/job-name
  - batch.kubernetes.io/controller-uid
  - batch.kubernetes.io/job-completion-index
  - job-name
  - controller-uid
  - pod-template-hash
  - controller-revision-hash
  - statefulset.kubernetes.io/pod-name
  - apps.kubernetes.io/pod-index
  - kubernetes.io/service-name
  - kubernetes.io/metadata.name
  - seatrial.test/run
  - seatrial.test/scenario
generatesNames: [Pod, ReplicaSet, ControllerRevision, EndpointSlice]
# Every golden file holds these. Counts of pods are left out, because scenarios size their work from the cluster.
summary:
  - apiVersion: batch/v1
    kind: Job
    states:
      - {name: Complete, when: "condition(self, 'Complete')"}
      - {name: Failed, when: "condition(self, 'Failed')"}
      - {name: Suspended, when: "self.spec.?suspend.orValue(false)"}
      - {name: Running, when: "self.?status.?active.orValue(0) > 0 && self.status.?ready.orValue(0) == self.status.active"}
      - {name: Pending}
  - apiVersion: apps/v1
    kind: Deployment
    states:
      - {name: Available, when: "condition(self, 'Available')"}
      - {name: Unavailable}
  - apiVersion: v1
    kind: Pod
    when: "!has(self.metadata.ownerReferences)"
    fields: {state: "${{ self.?status.?phase.orValue('') }}"}

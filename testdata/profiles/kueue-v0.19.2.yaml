# What the scenarios and the explorer find in Kueue v0.19.2, which docs/defects.md describes.
components:
  kueue: {version: v0.19.2}
knownFailures:
  - scenario: kueue/admission-fair-sharing-mode/turned-off
    step: the order is that of the current mode
    message: "spec.suspend: want false"
    reason: An edit of a ClusterQueue's admissionScope does not change its order until Kueue restarts.
  - scenario: kueue/admission-fair-sharing-mode/turned-on
    step: the order is that of the current mode
    message: "spec.suspend: want false"
    reason: An edit of a ClusterQueue's admissionScope does not change its order until Kueue restarts.
  - scenario: kueue/deployment-preemption/slow-pods
    step: the Job waits while the pod stops
    message: "spec.suspend: want true"
    reason: A preempted pod outside a pod group gives up its quota before it has stopped.
  - scenario: kueue/dra-restart/count
    step: the queue still counts it
    message: "status.pendingWorkloads: want 1, got 0"
    reason: After a restart, a ClusterQueue can write its status before its waiting work with claims is queued again.
    intermittent: true
  - scenario: kueue/dra-template-edit/replaced
    step: the waiting Job is charged by the new template
    message: 'want 2, got "1"'
    reason: A waiting Workload is charged by a ResourceClaimTemplate that has since been replaced.
  - scenario: kueue/elastic-ends-while-growing/fails
    step: no slice holds quota or waits
    message: "status.reservingWorkloads: want 0, got 1"
    reason: An elastic Job that ends while a larger slice waits keeps its quota.
  - scenario: kueue/elastic-finished-pods/grows-and-shrinks
    step: after the second resize, the quota is that of the running pods
    message: 'want "20m", got "10m"'
    reason: An elastic Job that grows near its end and then shrinks is charged for too few pods.
  - scenario: kueue/elastic-preemption/while-growing
    step: the preemptor runs, and the elastic Job has stopped
    message: running pods never exceed the quota
    reason: An evicted elastic Job runs on without quota if a larger slice waits (kubernetes-sigs/kueue#15661).
  - scenario: kueue/elastic-stopped/drained-while-growing
    step: the Job stops
    message: "spec.suspend: want true"
    reason: An evicted elastic Job runs on without quota if a larger slice waits (kubernetes-sigs/kueue#15661).
  - scenario: kueue/elastic-topology/exact-fit
    step: the Job grows into the freed room
    message: "status.ready: want 5, got 3"
    reason: The pods of a growing elastic Job count twice on their nodes (kubernetes-sigs/kueue#15579).
  - scenario: kueue/elastic-topology/room-to-spare
    step: another Job gets the freed room
    message: "status.ready: want 3, got 0"
    reason: An elastic Job that shrinks keeps the room of its removed pods.
    intermittent: true
  - scenario: kueue/elastic-topology/room-to-spare
    step: the Job grows into the freed room
    message: "status.ready: want 5, got 4"
    reason: A pod that an elastic Job adds can keep its topology gate forever (kubernetes-sigs/kueue#15578).
    intermittent: true
  - scenario: kueue/failover-usage
    step: blue goes first, because the new leader knows the usage
    message: "spec.suspend: want false"
    reason: A new leader orders work without the usage that its predecessor sampled, until it has reconciled the LocalQueues.
    intermittent: true
  - scenario: kueue/fair-sharing-leave-cohort/waiting-work
    step: the queue that stays gets the pool
    message: "spec.suspend: want false"
    reason: Waiting work is not tried again when a borrower leaves its cohort.
  - scenario: kueue/fair-sharing-own-victims/with-own-work
    step: the heavy queue gets its two thirds
    message: "spec.suspend: want false"
    reason: Fair sharing does not reconsider other queues' work after it has chosen victims in the preemptor's own queue (kubernetes-sigs/kueue#14122).
  - scenario: kueue/fair-sharing-status/lender-leaves
    step: the share grows without the lender
    message: "want 250, got 200"
    reason: A ClusterQueue's reported share is not updated when another queue changes.
  - scenario: kueue/fair-sharing-status/pool-grows
    step: the share shrinks with a larger pool
    message: "want 100, got 200"
    reason: A ClusterQueue's reported share is not updated when its Cohort changes.
  - scenario: kueue/fair-sharing-weight-edit
    step: Kueue restarts
    message: admitted work never exceeds the cohort's quota
    reason: After a restart, the scheduler can admit work before it knows the usage of every ClusterQueue.
    intermittent: true
  - scenario: kueue/in-use-restart
    step: it stays after the restart
    reason: After a restart, a deleted flavor or check can lose its finalizer before the queues that name it are known.
    intermittent: true
  - scenario: kueue/limit-range-limit-only/with-default-request
    step: the queue is charged the same
    message: 'want "35m", got "10m"'
    reason: A container with only a limit is charged a LimitRange's default request (kubernetes-sigs/kueue#15020).
  - scenario: kueue/local-queue-deleted
    step: the ClusterQueue counts no waiting work
    message: "status.pendingWorkloads: want 0, got 1"
    reason: A ClusterQueue's status is not updated when one of its LocalQueues is deleted.
  - scenario: kueue/metrics-cohort-move
    step: the lab's quota and work count for its new parent only
    reason: The metrics of Cohorts do not follow a child that moves to another parent.
  - scenario: kueue/metrics-share
    step: the series is gone
    message: want 0 to match, got 1
    reason: The series of a ClusterQueue's share stays when the queue moves to another cohort or is deleted.
  - scenario: kueue/pod-group-serving/succeeds
    step: the replacement runs
    reason: A serving group's pod that has succeeded still counts, so its replacement is deleted (kubernetes-sigs/kueue#13830).
  - scenario: kueue/priority-restart/with-restart
    step: the Workload keeps that priority
    message: "spec.priority: want 55, got 1"
    reason: A restart resets a Workload's priority to that of its class (kubernetes-sigs/kueue#14699).
  - scenario: kueue/provisioning-annotations/overrides
    step: the request stays
    reason: A request whose annotation overrides a configured parameter is deleted and created again without end.
  - scenario: kueue/provisioning-failure/with-retry
    step: the other Job gets the quota
    message: "spec.suspend: want false"
    reason: A Workload whose request has failed keeps its quota for the whole back-off.
  - scenario: kueue/provisioning-merge/identical-requirements
    step: every pod set of the request selects the booked nodes
    reason: Only the first of the merged pod sets is sent to the booked nodes (kubernetes-sigs/kueue#14408).
  - scenario: kueue/provisioning-merge/identical-templates
    step: every pod set of the request selects the booked nodes
    reason: Only the first of the merged pod sets is sent to the booked nodes (kubernetes-sigs/kueue#14408).
  - scenario: kueue/provisioning-parameters/removed
    step: the request has the new parameters
    message: "spec.parameters.zone: want nothing"
    reason: A waiting request keeps a parameter that was removed from its configuration (kubernetes-sigs/kueue#14416).
  - scenario: kueue/provisioning-reactivation/by-failure
    step: the Job asks again
    message: there is no ProvisioningRequest
    reason: A Workload that an admission check deactivated is never queued again (noted in the review of kubernetes-sigs/kueue#14309).
  - scenario: kueue/provisioning-request-deleted
    step: it has its template
    message: there is no PodTemplate
    reason: A request that is created again reuses the old PodTemplate, which the garbage collector may be deleting.
    intermittent: true
  - scenario: kueue/stateful-set-scale/larger
    step: it runs at its new size, with quota for that
    message: "status.readyReplicas: want 4"
    reason: A StatefulSet's Workload keeps its old size after scaling to zero and back (kubernetes-sigs/kueue#15279).
  - scenario: kueue/stateful-set-scale/smaller
    step: it runs at its new size, with quota for that
    message: 'want "20m", got "30m"'
    reason: A StatefulSet's Workload keeps its old size after scaling to zero and back (kubernetes-sigs/kueue#15279).
  - scenario: kueue/stateful-set-slow-stop
    step: the Job waits while the pods stop
    message: "spec.suspend: want true"
    reason: A StatefulSet that is scaled to zero gives up its quota before its pods have stopped (kubernetes-sigs/kueue#16043).
  - scenario: kueue/stateful-set-waiting/scaled-to-zero
    step: the queue is idle
    message: "status.reservingWorkloads: want 0, got 1"
    reason: A StatefulSet that is scaled to zero while it waits is still admitted, and holds quota without pods.
  - scenario: kueue/topology-finished-pods/part-of-a-group
    step: a Job gets the empty node
    message: "spec.suspend: want false"
    reason: The finished pods of a pod group keep their room on the node (kubernetes-sigs/kueue#15219).
  - scenario: kueue/topology-host-name
    step: the Job keeps its healthy node
    reason: A node whose name is not its host name is taken for deleted (kubernetes-sigs/kueue#14304).
  - scenario: kueue/topology-replacement-after-finish
    step: the other pod runs again, and is charged
    reason: A node cannot be replaced once a pod has finished, and the attempt drops the Workload from the scheduler's cache.
  - scenario: kueue/topology-shared-nodes/one-flavor-no-cohort
    step: the other queue's Job gets the room
    message: "spec.suspend: want false"
    reason: Waiting work is not tried again when a queue outside its cohort frees room on a node.
  - scenario: kueue/topology-shared-nodes
    step: Kueue has tried the Job third
    reason: After a restart, the scheduler can admit work before it knows the usage of every ClusterQueue.
    intermittent: true
  - scenario: kueue/topology-slices
    step: the inner slices take the fewest nodes
    reason: The nodes for an inner layer of slices are sorted before their slices are counted.
knownFindings:
  kueue/local-queue-status: A LocalQueue does not count a Workload while Kueue tries it, and nothing corrects that.
  kueue/queue-state-changes-after-restart: After a restart, a deleted flavor or check can lose its finalizer before the queues that name it are known.
  kueue/pending-count-with-devices-changes-after-restart: After a restart, a ClusterQueue can write its status before its waiting work with claims is queued again.
  kueue/share-changes-after-restart: A ClusterQueue's reported share is not updated when another queue or its Cohort changes.
  kueue/pending-count-changes-after-restart: A ClusterQueue's status is not updated when one of its LocalQueues is deleted.
  kueue/priority-changes-after-restart: A restart resets a Workload's priority to that of its class (kubernetes-sigs/kueue#14699).
  kueue/request-outdated: A waiting request keeps a parameter that was removed from its configuration (kubernetes-sigs/kueue#14416).
  kueue/undercharged-limit: A container with only a limit is charged a LimitRange's default request (kubernetes-sigs/kueue#15020).
  kueue/uncharged-pods-of-elastic: An evicted elastic Job runs on without quota if a larger slice waits (kubernetes-sigs/kueue#15661).
  kueue/queue-miscounts-workloads: A failed attempt to replace a node drops the Workload from the scheduler's cache.
  kueue/over-quota-after-restart: After a restart, the scheduler can admit work before it knows every ClusterQueue and Cohort.
  kueue/admission-changes-after-restart: After a restart, the scheduler can see a terminating ClusterQueue before it is marked as such.

# KAI Scheduler as a user would add it. The chart has only the operator's Deployment, and a Job that tells the operator to create the others.
name: kai
version: v0.16.9
namespace: kai-scheduler
install: {module: github.com/kai-scheduler/KAI-scheduler, chart: deployments/kai-scheduler}
controllers:
  - {deployment: kai-operator, package: github.com/kai-scheduler/KAI-scheduler/cmd/operator}
  - {deployment: kai-scheduler-default, package: github.com/kai-scheduler/KAI-scheduler/cmd/scheduler}
  - {deployment: binder, package: github.com/kai-scheduler/KAI-scheduler/cmd/binder}
  - {deployment: pod-grouper, package: github.com/kai-scheduler/KAI-scheduler/cmd/podgrouper}
  - {deployment: podgroup-controller, package: github.com/kai-scheduler/KAI-scheduler/cmd/podgroupcontroller}
  - {deployment: queue-controller, package: github.com/kai-scheduler/KAI-scheduler/cmd/queuecontroller}
  - {deployment: admission, package: github.com/kai-scheduler/KAI-scheduler/cmd/admission}
jobs:
  - {name: kai-config-deployer, environment: {conda: [kubernetes-client]}}
apis:
  - {apiVersion: scheduling.run.ai/v2, kind: Queue}
  - {apiVersion: scheduling.run.ai/v2alpha2, kind: PodGroup}
ready:
  - get: {apiVersion: scheduling.run.ai/v2, kind: Queue, metadata: {name: default-parent-queue}}
    check: self.?status.?childQueues.hasValue()
scheduler:
  title: KAI
  queue:
    apiVersion: scheduling.run.ai/v2
    kind: Queue
    # A quota of -1 means no limit.
    quota: "self.?spec.?resources.?gpu.?quota.orValue(0) < 0 ? {} : {'nvidia.com/gpu': self.?spec.?resources.?gpu.?quota.orValue(0)}"
    create:
      - apiVersion: scheduling.run.ai/v2
        kind: Queue
        metadata: {name: "${{ with.name }}"}
        spec:
          resources:
            cpu: {quota: "${{ milli(with.quota.cpu) }}", limit: "${{ milli(with.quota.cpu) }}"}
            gpu: {quota: -1, limit: -1}
            memory: {quota: -1, limit: -1}
  submit:
    - apiVersion: batch/v1
      kind: Job
      metadata:
        labels: {kai.scheduler/queue: "${{ with.queue }}"}
        annotations: {kai.scheduler/batch-min-member: "${{ string(with.pods) }}"}
      spec:
        parallelism: ${{ with.pods }}
        completions: ${{ with.pods }}
        template: {spec: {schedulerName: kai-scheduler}}
  status:
    apiVersion: scheduling.run.ai/v2alpha2
    kind: PodGroup
    admitted: size(self.?status.?resourcesStatus.?allocated.orValue({})) > 0
    reason: self.?status.?schedulingConditions[?0].?message.orValue('')

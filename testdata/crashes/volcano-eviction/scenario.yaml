# --crash=volcano --crash-at=update:pods/status:1:lost
description: A Job of a higher priority preempts another in a full queue.
needs: [volcano]
setup:
  - start: volcano
    with:
      replaceConfig: true
      config:
        actions: allocate, preempt
        tiers: [{plugins: [{name: priority}, {name: gang, enablePreemptable: false}, {name: predicates}, {name: proportion}, {name: nodeorder}]}]
  - apply:
      - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: "${{ id }}"}, value: 10}
      - {apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: "${{ id }}"}, spec: {capability: {cpu: 10m}}}
  - expect: {apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: "${{ id }}"}, status: {state: Open}}
steps:
  - {apply: ../volcano-job.yaml, with: {name: minor, queue: "${{ id }}"}}
  - expect: {apiVersion: batch.volcano.sh/v1alpha1, kind: Job, status: {running: 1}}
  - {apply: ../volcano-job.yaml, with: {name: major, queue: "${{ id }}", priority: "${{ id }}"}}
  - name: the preemptor runs
    expect: {apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: major}, status: {running: 1}}
  - name: its victim has stopped
    expect: {apiVersion: v1, kind: Pod, metadata: {labels: {volcano.sh/job-name: minor}}, status: {phase: Running}}
    count: 0
    timeout: 30s

apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data:
  volcano-scheduler.conf: |
    actions: "enqueue, allocate, backfill, reclaim"
    tiers:
    - plugins:
      - name: priority
      - name: gang
        enableReclaimable: false
    - plugins:
      - name: conformance
      - name: predicates
      - name: capacity
      - name: nodeorder
      - name: binpack

description: A claim that no pod uses stays pending.
steps:
  - apply: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  - hold: {apiVersion: v1, kind: PersistentVolumeClaim, status: {phase: Pending}}
    for: 2s

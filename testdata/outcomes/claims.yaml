# passed
description: claims, here and in a shared namespace, and a volume
steps:
  - apply:
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: data}
        spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: "${{ id }}", namespace: default}, spec: *claim}
      - apiVersion: v1
        kind: PersistentVolume
        metadata: {name: "${{ id }}"}
        spec: {storageClassName: "${{ id }}", accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /nowhere}}
  - expect: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}

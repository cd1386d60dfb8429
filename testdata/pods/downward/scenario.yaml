description: A downwardAPI volume has all labels and follows their changes, and a limit that is not set is the node's size.
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: reader, labels: {stage: first}}
      spec:
        restartPolicy: Never
        terminationGracePeriodSeconds: 1
        containers:
          - name: main
            image: ${{ images.base }}
            command: [sh, -c, 'grep stage /info/labels; until grep second /info/labels; do sleep 0.2; done; echo "$CPUS $(cat /info/memory)"']
            env: [{name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]
            resources: {limits: {memory: 32Mi}}
            volumeMounts: [{name: info, mountPath: /info}]
        volumes:
          - name: info
            downwardAPI:
              items:
                - {path: labels, fieldRef: {fieldPath: metadata.labels}}
                - {path: memory, resourceFieldRef: {containerName: main, resource: limits.memory, divisor: 1Mi}}
  - {logs: {apiVersion: v1, kind: Pod}, pattern: '^stage="first"'}
  - patch: {apiVersion: v1, kind: Pod, metadata: {name: reader, labels: {stage: second}}}
  - {logs: {apiVersion: v1, kind: Pod}, pattern: 'stage="second"\n[1-9]\d* 32'}

description: A container starts after its init container, with its variables, volumes and token. It gets nothing from the user's environment.
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: reader}
      spec:
        restartPolicy: Never
        securityContext: {runAsUser: 1234}
        initContainers:
          - name: first
            image: ${{ images.base }}
            command: [sh, -c, echo from-init >/shared/note]
            volumeMounts: [{name: shared, mountPath: /shared}]
        containers:
          - name: main
            image: ${{ images.base }}
            command: [/scripts/read.sh, $(WORD)]
            env:
              - {name: WORD, valueFrom: {configMapKeyRef: {name: late, key: word}}}
              - {name: ADDRESS, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            volumeMounts:
              - {name: shared, mountPath: /shared}
              - {name: scripts, mountPath: /scripts}
              - {name: secret, mountPath: /etc/app/colour, subPath: colour}
              - {name: secret, mountPath: /usr/share/no-such-folder}
        volumes:
          - {name: shared, emptyDir: {medium: Memory}}
          - {name: scripts, configMap: {name: late, defaultMode: 493}}
          - {name: secret, secret: {secretName: late}}
  - name: it waits for what it mounts
    expect: {apiVersion: v1, kind: Event, reason: FailedMount}
    count: 1
  - apply:
      - {apiVersion: v1, kind: Secret, metadata: {name: late}, stringData: {colour: ultramarine}}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: late}
        data:
          word: argument
          read.sh: |
            #!/bin/sh -eu
            test "$(cat /etc/app/colour)" = ultramarine
            test -s /usr/share/no-such-folder/colour
            test -s /var/run/secrets/kubernetes.io/serviceaccount/token
            test -z "${OF_THE_USER:-}"
            if touch /scripts/new || touch /usr/bin/new; then exit 1; fi
            echo "$1 $(cat /shared/note) $(id -u) $(cat /proc/sys/kernel/hostname) $ADDRESS"
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Succeeded, initContainerStatuses: [{state: {terminated: {exitCode: 0}}}]}}
    abort: {apiVersion: v1, kind: Pod, status: {phase: Failed}}
  - logs: {apiVersion: v1, kind: Pod}
    pattern: '^argument from-init 1234 reader 10\.244\.'

description: Only root and the image's own user have a name and a home, runAsNonRoot is enforced, and /dev/shm is small.
cases:
  - {name: root, script: 'test "$(whoami)" = root && touch "$HOME/a" /b', status: {phase: Succeeded}}
  - name: stranger
    security: {runAsUser: 1234}
    script: '! whoami && test "$HOME" = / && ! mkdir "$HOME/.cache" && touch /tmp/a'
    status: {phase: Succeeded}
  - name: not-as-root
    security: {runAsNonRoot: true}
    script: "true"
    status: {phase: Pending, containerStatuses: [{state: {waiting: {reason: CreateContainerConfigError}}}]}
  - name: shared-memory
    script: head -c 60M /dev/zero >/dev/shm/a && ! head -c 10M /dev/zero >/dev/shm/b
    status: {phase: Succeeded}
steps:
  - apply: ../pod.yaml
    with: {name: pod, script: "${{ case.script }}", security: "${{ case.?security.orValue(null) }}"}
  - expect: {apiVersion: v1, kind: Pod, status: "${{ case.status }}"}
    abort: {apiVersion: v1, kind: Pod, status: {phase: Failed}}

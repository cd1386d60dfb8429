description: Each of these fails, with its cause in the message.
cases:
  - {name: unknown-image, image: example.com/trainer:v1}
  - {name: own-error, image: busybox}
steps:
  - apply: ../pod.yaml
    with: {name: pod, image: "${{ case.image }}", script: echo "the $((6 * 7))nd batch is bad" >&2; exit 1}
  - expect: {apiVersion: v1, kind: Pod, status: {phase: Succeeded}}
    abort: {apiVersion: v1, kind: Pod, status: {containerStatuses: [{state: {terminated: {exitCode: 1}}}]}}

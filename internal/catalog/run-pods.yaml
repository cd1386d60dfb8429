# What --run-pods lays under the user's profiles. Its pods can download nothing.
params:
  mnist: {data: /datasets/mnist}
  ray: {pip: []}
environments:
  busybox: {}
  registry.k8s.io/pause: {command: [sleep, infinity]}
  python:3.11.14-slim: &training
    conda: [python=3.11, pip, pytorch-cpu, ray-default=2.54.0]
    datasets: [mnist]
    env: {RAY_USAGE_STATS_ENABLED: "0"}
  rayproject/ray:2.54.0-py311-cpu: {<<: *training, user: 1000}
  python:3.11-slim:
    conda: [python=3.11, pip]
    pip: [codeflare-sdk==0.33.1, kubernetes==35.0.0]

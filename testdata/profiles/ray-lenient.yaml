# The ingress rule of the CodeFlare operator, which accepts a RayCluster that leaves enableIngress out.
params:
  ray: {ingressRule: lenient}

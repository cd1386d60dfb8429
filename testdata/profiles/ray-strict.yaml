# The ingress rule that also refuses a RayCluster which leaves enableIngress out.
params:
  ray: {ingressRule: strict}

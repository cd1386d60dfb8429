# Refuses a RayCluster that KubeRay would expose through an Ingress. Needs Kubernetes 1.30 or later.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: ray-ingress}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [ray.io], apiVersions: ["*"], resources: [rayclusters], operations: [CREATE, UPDATE]}
  matchConditions:
    # A RayCluster that is older than the policy must still be able to lose its finalizers.
    - {name: not-being-deleted, expression: "!has(object.metadata.deletionTimestamp)"}
  variables:
    # "true" gives the lenient rule, which accepts a RayCluster that leaves the field out.
    - {name: allowUnset, expression: "false"}
  validations:
    - expression: >-
        has(object.spec) && has(object.spec.headGroupSpec.enableIngress)
        ? !object.spec.headGroupSpec.enableIngress
        : variables.allowUnset
      reason: Forbidden
      message: "spec.headGroupSpec.enableIngress must be false: a RayCluster may not be exposed through an Ingress"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: ray-ingress}
spec:
  policyName: ray-ingress
  validationActions: [Deny]

{apiVersion: v1, kind: Namespace, metadata: {name: lab, labels: {pod-security.kubernetes.io/enforce: restricted}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: sizes, namespace: shop}
spec:
  limits: [{type: Container, min: {cpu: 250m}, max: {cpu: 3}, default: {cpu: 1, memory: 1Gi}}]
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: budget, namespace: shop}, spec: {hard: {requests.cpu: 12}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: workflow, namespace: shop}, data: {step: "${{ this is no expression }}"}}
---
{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: queues}, spec: {syncPolicy: {automated: {prune: true}}}}

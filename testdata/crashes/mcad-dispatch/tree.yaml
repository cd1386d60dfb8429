apiVersion: quota.codeflare.dev/v1alpha1
kind: QuotaSubtree
metadata: {name: root, labels: {tree: all}}
spec: {children: [{name: root, quotas: {requests: {cpu: 100m}}}]}
---
apiVersion: quota.codeflare.dev/v1alpha1
kind: QuotaSubtree
metadata: {name: leaves, labels: {tree: all}}
spec: {parent: root, children: [{name: default, quotas: {requests: {cpu: 100m}}}]}

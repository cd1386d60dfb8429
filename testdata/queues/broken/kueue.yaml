# Each other file here has one kind of mistake, on a pool of nodes of its own.
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
integrations: {frameworks: [batch/job]}
managedJobsNamespaceSelector: {matchLabels: {batch: "yes"}}
---
apiVersion: v1
kind: Namespace
metadata: {name: teams, labels: {batch: "yes"}}

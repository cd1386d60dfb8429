# A member of a Hard gang of two. with.placeholders is the node selector of its placeholders.
apiVersion: v1
kind: Pod
metadata:
  name: member-${{ index }}
  labels: {yunikorn.apache.org/app-id: "${{ id }}", role: member}
  annotations:
    yunikorn.apache.org/task-group-name: all
    yunikorn.apache.org/schedulingPolicyParameters: gangSchedulingStyle=Hard
    yunikorn.apache.org/task-groups: >-
      ${{ json([{'name': 'all', 'minMember': 2, 'minResource': {'cpu': '20m'}, 'labels': {'role': 'placeholder'}, 'nodeSelector': with.placeholders}]) }}
spec:
  schedulerName: yunikorn
  restartPolicy: Never
  containers: [{name: main, image: "${{ images.base }}", command: [sleep, infinity], resources: {requests: {cpu: 20m}}}]

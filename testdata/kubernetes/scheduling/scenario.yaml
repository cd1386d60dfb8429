description: A pod waits for a node that matches, that it tolerates and that has room.
steps:
  - {apply: pod.yaml, with: {name: first}}
  - expect: &waits {apiVersion: v1, kind: Pod, status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}}
  - node: {name: "${{ nodes[0].name }}", labels: {seatrial.test/chosen: "${{ id }}"}, taints: [{key: seatrial.test/busy, effect: NoSchedule}]}
  - {hold: *waits, for: 2s}
  - node: {name: "${{ nodes[0].name }}", untaint: [seatrial.test/busy]}
  - expect: &runs {apiVersion: v1, kind: Pod, spec: {nodeName: "${{ nodes[0].name }}"}, status: {phase: Running}}
  - {apply: pod.yaml, with: {name: second}}
  - {expect: *waits, count: 1}
  - delete: {apiVersion: v1, kind: Pod, metadata: {name: first}}
  - expect: *runs

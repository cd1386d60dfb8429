# --crash=yunikorn --crash-at=create:pods:1:lost
description: No member of a Hard gang starts while its placeholders have no node.
needs: [yunikorn]
steps:
  - apply: ../member.yaml
    repeat: 2
    with: {placeholders: {seatrial.test/pool: none}}
  - name: the members wait
    hold: {apiVersion: v1, kind: Pod, metadata: {labels: {role: member}}, status: {phase: Pending}}
    count: 2
    for: 15s
  - name: and so do their placeholders
    expect: {apiVersion: v1, kind: Pod, metadata: {labels: {role: placeholder}}, status: {phase: Pending}}
    count: 2

# --crash=yunikorn --crash-at=create:pods/binding:1:lost
description: A gang that fits starts.
needs: [yunikorn]
steps:
  - apply: ../member.yaml
    repeat: 2
    with: {placeholders: {}}
  - name: the gang starts
    expect: {apiVersion: v1, kind: Pod, metadata: {labels: {role: member}}, status: {phase: Running}}
    count: 2
    timeout: 30s

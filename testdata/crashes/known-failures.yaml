# The scenarios in this folder pass as they are. Each shows a defect of a default release under the crash that its comment names.
knownFailures:
  - scenario: mcad-dispatch/killed
    step: the AppWrapper runs
    message: 'status.state: want "Running", got "Pending"'
    reason: An AppWrapper that was admitted just before MCAD died is never dispatched.
  - scenario: mcad-dispatch/unanswered
    step: it has its Job
    message: there is no Job
    reason: When MCAD gets no answer to the creation of an item, it can delete the item that it creates next.
    intermittent: true
  - scenario: yunikorn-binding
    step: the gang starts
    reason: When YuniKorn gets no answer to the binding of a placeholder, it gives that placeholder up, and the gang waits.
  - scenario: yunikorn-placeholder
    step: the members wait
    message: 'status.phase: want "Pending", got "Running"'
    reason: When YuniKorn gets no answer to the creation of a placeholder, it schedules the members one by one, in a Hard gang too.
  - scenario: volcano-command/lost
    step: the Job is aborted
    reason: A command is deleted before it is carried out, so it is lost if the deletion gets no answer.
  - scenario: volcano-command/interrupted
    step: the Job is aborted
    reason: An action is only in memory until the Job's pods are deleted, so a crash loses it.
  - scenario: volcano-eviction
    step: its victim has stopped
    reason: A pod whose eviction was interrupted after its status was written is not evicted.

# The durations suit machines that come up within ten minutes. Lengthen them for bare metal.
groups:
  - name: foldout
    rules:
      - alert: FoldoutDown
        expr: up{job="foldout"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: foldout at {{ $labels.instance }} does not answer.

      - alert: FoldoutFleetHalted
        expr: foldout_fleet_halted == 1
        labels: {severity: critical}
        annotations:
          summary: The engine of fleet {{ $labels.fleet }} has stopped. The daemon's log says why, and what to do.

      - alert: FoldoutCannotWrite
        expr: foldout_fleet_failing == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Fleet {{ $labels.fleet }} cannot store events or decisions, so nothing moves and nothing is repaired. Is a disk full?
          description: Run foldout status --fleet {{ $labels.fleet }}

      - alert: FoldoutFleetNotReady
        expr: foldout_fleet_ready == 0 unless foldout_fleet_halted == 1 unless foldout_fleet_failing == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The engine of fleet {{ $labels.fleet }} cannot reach its streams, or is still catching up.

      - alert: FoldoutDriverNotReady
        expr: foldout_driver_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The driver of fleet {{ $labels.fleet }} cannot act, so no driven machine is replaced or repaired. Its log says why.

      - alert: FoldoutLagging
        expr: foldout_lag_seconds > 30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Fleet {{ $labels.fleet }} is {{ $value | humanizeDuration }} behind its events.

      - alert: FoldoutDecisionsSlow
        expr: histogram_quantile(0.99, sum by (fleet, le) (rate(foldout_decision_latency_seconds_bucket[10m]))) > 2.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Fleet {{ $labels.fleet }} takes {{ $value | humanizeDuration }} to decide. Check the disks of NATS.

      - alert: FoldoutBelowFloor
        expr: foldout_deployment_serving < foldout_deployment_floor
        for: 20m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.deployment }} has only {{ $value }} serving, which is below its floor."
          description: Run foldout why {{ $labels.deployment }} --fleet {{ $labels.fleet }}

      - alert: FoldoutWaitingForHosts
        expr: foldout_deployment_waiting_seconds{reason=~"MembersDown|EmptyStage|AtFloor"} > 7200 unless on (fleet, deployment) foldout_deployment_stuck_seconds > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.deployment }} has waited {{ $value | humanizeDuration }} for hosts that nothing will bring back."
          description: Run foldout why {{ $labels.deployment }} --fleet {{ $labels.fleet }}

      - alert: FoldoutRolloutStuck
        expr: foldout_deployment_stuck_seconds > 1800
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.deployment }} has made no progress in {{ $value | humanizeDuration }}."
          description: Run foldout why {{ $labels.deployment }} --fleet {{ $labels.fleet }}

      - alert: FoldoutRolloutHalted
        expr: foldout_deployment_halted == 1
        labels: {severity: warning}
        annotations:
          summary: The failure stop has halted the rollout of {{ $labels.deployment }}.
          description: Run foldout why {{ $labels.deployment }} --fleet {{ $labels.fleet }}

      - alert: FoldoutRepairsBlocked
        expr: foldout_check_repairs_blocked > 0
        for: 20m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.check }} has {{ $value }} unhealthy machines that are not being repaired."
          description: Run foldout why {{ $labels.check }} --fleet {{ $labels.fleet }}

      - alert: FoldoutCommandsUnanswered
        expr: foldout_commands_overdue > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Fleet {{ $labels.fleet }} has {{ $value }} overdue commands, which keep their budget. Is a worker running?
          description: Run foldout status --fleet {{ $labels.fleet }}

      - alert: FoldoutEventsRejected
        expr: increase(foldout_events_rejected_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Fleet {{ $labels.fleet }} has rejected events.
          description: Run foldout log --kind Reject --since -15m --fleet {{ $labels.fleet }}

      - alert: FoldoutBudgetExceeded
        expr: foldout_budget_exceeded == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: More machines are down than budget {{ $labels.budget }} allows, so none that serves there is taken.
          description: Run foldout why {{ $labels.budget }} --fleet {{ $labels.fleet }}

      - alert: FoldoutBudgetCoversNothing
        expr: foldout_budget_members == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Budget {{ $labels.budget }} covers no machine, so it protects nothing. Has a label changed?
          description: Run foldout why {{ $labels.budget }} --fleet {{ $labels.fleet }}

      - alert: FoldoutRolloutWaitsForBudget
        expr: foldout_deployment_waiting_seconds{reason=~"OverBudget|GroupsDown|Unlabelled"} > 4 * 3600 and on (fleet, deployment) delta(foldout_deployment_outdated[4h]) == 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.deployment }} has got no machine from its budgets in four hours."
          description: Run foldout why {{ $labels.deployment }} --fleet {{ $labels.fleet }}

      - alert: FoldoutLoanOverdue
        expr: foldout_requests_overdue > 0
        labels: {severity: warning}
        annotations:
          summary: Fleet {{ $labels.fleet }} has {{ $value }} requests that have kept their machines for longer than they expected. Is the borrower gone?
          description: Run foldout status --fleet {{ $labels.fleet }}

      - alert: FoldoutRequestWaiting
        expr: foldout_request_longest_wait_seconds > 4 * 3600
        labels: {severity: warning}
        annotations:
          summary: A request in fleet {{ $labels.fleet }} has waited for {{ $value | humanizeDuration }}.
          description: Run foldout status --fleet {{ $labels.fleet }}

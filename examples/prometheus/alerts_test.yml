# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: each alert fires for a fleet with its trouble, and for no other
    interval: 1m
    input_series:
      - {series: 'up{job="foldout", fleet="sick"}', values: 0+0x60}
      - {series: 'up{job="foldout", fleet="well"}', values: 1+0x60}
      - {series: 'foldout_fleet_halted{fleet="halted"}', values: 1+0x60}
      - {series: 'foldout_fleet_halted{fleet="well"}', values: 0+0x60}
      - {series: 'foldout_fleet_failing{fleet="full"}', values: 1+0x60}
      - {series: 'foldout_fleet_failing{fleet="well"}', values: 0+0x60}
      - {series: 'foldout_fleet_ready{fleet="sick"}', values: 0+0x60}
      - {series: 'foldout_fleet_ready{fleet="well"}', values: 1+0x60}
      - {series: 'foldout_driver_ready{fleet="sick"}', values: 0+0x60}
      - {series: 'foldout_driver_ready{fleet="well"}', values: 1+0x60}
      - {series: 'foldout_lag_seconds{fleet="sick"}', values: 60+0x60}
      - {series: 'foldout_lag_seconds{fleet="well"}', values: 0+0x60}
      - {series: 'foldout_deployment_serving{fleet="sick"}', values: 2+0x60}
      - {series: 'foldout_deployment_serving{fleet="well"}', values: 3+0x60}
      - {series: 'foldout_deployment_stuck_seconds{fleet="sick"}', values: 2000+0x60}
      - {series: 'foldout_deployment_stuck_seconds{fleet="well"}', values: 0+0x60}
      - {series: 'foldout_deployment_halted{fleet="sick"}', values: 1+0x60}
      - {series: 'foldout_deployment_halted{fleet="well"}', values: 0+0x60}
      - {series: 'foldout_check_repairs_blocked{fleet="sick"}', values: 1+0x60}
      - {series: 'foldout_check_repairs_blocked{fleet="well"}', values: 0+0x60}
      - {series: 'foldout_commands_overdue{fleet="sick"}', values: 1+0x60}
      - {series: 'foldout_commands_overdue{fleet="well"}', values: 0+0x60}
      - {series: 'foldout_events_rejected_total{fleet="sick"}', values: 0+1x60}
      - {series: 'foldout_events_rejected_total{fleet="well"}', values: 5+0x60}
      - {series: 'foldout_budget_exceeded{fleet="sick"}', values: 1+0x60}
      - {series: 'foldout_budget_exceeded{fleet="well"}', values: 0+0x60}
      - {series: 'foldout_budget_members{fleet="sick"}', values: 0+0x60}
      - {series: 'foldout_budget_members{fleet="well"}', values: 3+0x60}
      - {series: 'foldout_deployment_waiting_seconds{reason="OverBudget", fleet="sick"}', values: 20000+0x60}
      - {series: 'foldout_deployment_waiting_seconds{reason="OverBudget", fleet="well"}', values: 600+0x60}
      - {series: 'foldout_deployment_waiting_seconds{reason="MembersDown", fleet="sick", deployment="gpu"}', values: 8000+0x60}
      - {series: 'foldout_deployment_waiting_seconds{reason="MembersDown", fleet="well", deployment="gpu"}', values: 600+0x60}
      - {series: 'foldout_requests_overdue{fleet="sick"}', values: 1+0x60}
      - {series: 'foldout_requests_overdue{fleet="well"}', values: 0+0x60}
      - {series: 'foldout_request_longest_wait_seconds{fleet="sick"}', values: 20000+0x60}
      - {series: 'foldout_request_longest_wait_seconds{fleet="well"}', values: 0+0x60}
      - {series: 'foldout_fleet_ready{fleet="halted"}', values: 0+0x60}
      - {series: 'foldout_fleet_ready{fleet="full"}', values: 0+0x60}
      - {series: 'foldout_deployment_floor{fleet="sick"}', values: 3+0x60}
      - {series: 'foldout_deployment_outdated{fleet="sick"}', values: 2+0x60}
      - {series: 'foldout_decision_latency_seconds_bucket{le="1", fleet="sick"}', values: 0+0x60}
      - {series: 'foldout_decision_latency_seconds_bucket{le="10", fleet="sick"}', values: 0+10x60}
      - {series: 'foldout_decision_latency_seconds_bucket{le="+Inf", fleet="sick"}', values: 0+10x60}
      - {series: 'foldout_deployment_floor{fleet="well"}', values: 3+0x60}
      - {series: 'foldout_deployment_outdated{fleet="well"}', values: 2+0x60}
      - {series: 'foldout_decision_latency_seconds_bucket{le="1", fleet="well"}', values: 0+10x60}
      - {series: 'foldout_decision_latency_seconds_bucket{le="10", fleet="well"}', values: 0+10x60}
      - {series: 'foldout_decision_latency_seconds_bucket{le="+Inf", fleet="well"}', values: 0+10x60}
    promql_expr_test:
      - expr: count by (alertname, fleet) (ALERTS{alertstate="firing"})
        eval_time: 45m
        exp_samples:
          - {labels: '{alertname="FoldoutDown", fleet="sick"}', value: 1}
          - {labels: '{alertname="FoldoutFleetHalted", fleet="halted"}', value: 1}
          - {labels: '{alertname="FoldoutCannotWrite", fleet="full"}', value: 1}
          - {labels: '{alertname="FoldoutFleetNotReady", fleet="sick"}', value: 1}
          - {labels: '{alertname="FoldoutDriverNotReady", fleet="sick"}', value: 1}
          - {labels: '{alertname="FoldoutLagging", fleet="sick"}', value: 1}
          - {labels: '{alertname="FoldoutDecisionsSlow", fleet="sick"}', value: 1}
          - {labels: '{alertname="FoldoutBelowFloor", fleet="sick"}', value: 1}
          - {labels: '{alertname="FoldoutWaitingForHosts", fleet="sick"}', value: 1}
          - {labels: '{alertname="FoldoutRolloutStuck", fleet="sick"}', value: 1}
          - {labels: '{alertname="FoldoutRolloutHalted", fleet="sick"}', value: 1}
          - {labels: '{alertname="FoldoutRepairsBlocked", fleet="sick"}', value: 1}
          - {labels: '{alertname="FoldoutCommandsUnanswered", fleet="sick"}', value: 1}
          - {labels: '{alertname="FoldoutEventsRejected", fleet="sick"}', value: 1}
          - {labels: '{alertname="FoldoutBudgetExceeded", fleet="sick"}', value: 1}
          - {labels: '{alertname="FoldoutBudgetCoversNothing", fleet="sick"}', value: 1}
          - {labels: '{alertname="FoldoutRolloutWaitsForBudget", fleet="sick"}', value: 1}
          - {labels: '{alertname="FoldoutLoanOverdue", fleet="sick"}', value: 1}
          - {labels: '{alertname="FoldoutRequestWaiting", fleet="sick"}', value: 1}

  - name: a failure to write fires within two minutes, and one that passes does not
    interval: 1m
    input_series:
      - {series: 'foldout_fleet_failing{fleet="full"}', values: 0 1 1 1}
      - {series: 'foldout_fleet_failing{fleet="electing"}', values: 0 1 0 0}
    promql_expr_test:
      - expr: count by (fleet) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples: [{labels: '{fleet="full"}', value: 1}]

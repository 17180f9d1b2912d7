groups:
  - name: condor-balancer
    rules:
      - alert: BalancerBlind
        expr: time() - condor_balancer_last_success_timestamp_seconds > 900
        for: 5m
        annotations: {summary: No cycle has succeeded for 15 minutes. See the log.}
      - alert: BalancerBreakerOpen
        expr: condor_balancer_breaker_open == 1
        annotations: {summary: Moves keep failing. See `condor-balancer history`.}
      - alert: BalancerAlarm
        expr: condor_balancer_alarm == 1
        labels: {severity: critical}
        annotations: {summary: "Alarm {{ $labels.kind }}: work may have been harmed. See `condor-balancer history`."}
      - alert: BalancerDrainBehind
        expr: condor_balancer_drains_behind > 0
        annotations: {summary: A drain has fallen behind. See `condor-balancer drain --list`.}
      - alert: BalancerConfigRefused
        expr: condor_balancer_config_ok == 0
        for: 5m
        annotations: {summary: "The config on disk is wrong, and a restart would fail."}
      - alert: BalancerScheddSilent
        expr: condor_balancer_silent_schedds > 0
        for: 30m
        annotations: {summary: A schedd does not answer.}
      - alert: BalancerOrdersFail
        expr: increase(condor_balancer_failed_guards_total[15m]) + increase(condor_balancer_failed_edits_total[15m]) > 0
        for: 1h
        annotations: {summary: Guards or edits of jobs keep failing. See the log.}
      - alert: BalancerJobsSetAside
        expr: condor_balancer_set_aside_ads + condor_balancer_set_aside_owners > 0
        for: 30m
        annotations: {summary: Some job ads pass a limit. `condor-balancer plan` says whose.}
      - alert: BalancerViolationUnfixed
        expr: condor_balancer_unfixed_violations > 0
        for: 6h
        annotations: {summary: "Rule {{ $labels.rule }} cannot be repaired. See `condor-balancer plan`."}
      - alert: BalancerBudgetSpent
        expr: condor_balancer_budget_used_ratio{budget="lost_core_hours_per_day"} > 0.9
        for: 1h
        annotations: {summary: Moves are losing nearly all the work that they may.}

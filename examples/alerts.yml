# Alerts on `capcast serve`, or on `capcast plan --out capacity.prom`, with a plan at least hourly.
# They need Prometheus 2.42 or later. See docs/monitoring.md.
#
# They do not flap: `for` waits until several plans in a row agree, and `keep_firing_for` until
# many in a row disagree.
groups:
  - name: capcast
    rules:
      # A plan counts from the end of its history. This counts from now.
      - record: capcast:time_left:seconds
        expr: |
          capcast_run_out_seconds
            + on (job, instance, plan) group_left () capcast_plan_start_timestamp_seconds
            - time()

      # In the place of predict_linear(node_filesystem_avail_bytes[6h], 3 * 86400) < 0.
      - alert: CapcastRunsOutSoon
        # A container that outgrows its request, and has no limit, is left to CapcastRequestTooLow.
        expr: |
          capcast:time_left:seconds{estimate="likely"} < 4 * 86400
            unless on (job, instance, plan, host, metric)
              (capcast_container_request unless capcast_container_limit)
        for: 30m
        keep_firing_for: 24h
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.host }} {{ $labels.metric }} is full, or likely to be within 4 days"

      - alert: CapcastAtRisk
        expr: sum without (status) (capcast_status{status=~"over|at_risk"})
        for: 6h
        keep_firing_for: 24h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.host }} {{ $labels.metric }} may run out within the plan's horizon"

      - alert: CapcastRequestTooLow
        expr: capcast_container_advised_request > 1.5 * capcast_container_request
        for: 6h
        keep_firing_for: 24h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.host }} needs much more {{ $labels.metric }} than it requests"

      - alert: CapcastRoundsFail
        expr: capcast_round_failed == 1
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "capcast at {{ $labels.instance }} cannot fetch or plan; its /healthz says why"

      - alert: CapcastCannotTell
        expr: capcast_status{status="unknown"}
        for: 24h
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.host }} {{ $labels.metric }} cannot be planned"

      # Fires both when the job has stopped and when it plans from data that has stopped.
      - alert: CapcastPlanStale
        expr: time() - capcast_plan_start_timestamp_seconds > 26 * 3600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The history behind the plan {{ $labels.plan }} ended over a day ago"

      - alert: CapcastPlanMissing
        expr: |
          absent(capcast_plan_start_timestamp_seconds)
            or last_over_time(capcast_plan_start_timestamp_seconds[7d])
              unless on (plan) capcast_plan_start_timestamp_seconds
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "A capacity plan is no longer exported"

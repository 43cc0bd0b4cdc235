# For `promtool test rules`. Time starts at 0, and a sample comes every five minutes.
rule_files: [../../examples/alerts.yml]
evaluation_interval: 5m

tests:
  - name: the time left counts down between plans, and a series that lasts stays quiet
    interval: 5m
    input_series:
      - { series: 'capcast_plan_start_timestamp_seconds{plan="p"}', values: 0x200 }
      - series: capcast_run_out_seconds{plan="p", host="db", metric="disk", estimate="likely"}
        values: 352800x200 # 4 days and 2 hours
      - series: capcast_run_out_seconds{plan="p", host="web", metric="disk", estimate="likely"}
        values: Inf Inf Inf Inf Inf Inf
    alert_rule_test:
      - { eval_time: 2h, alertname: CapcastRunsOutSoon }
      - eval_time: 3h
        alertname: CapcastRunsOutSoon
        exp_alerts: &soon
          - exp_labels: { severity: critical, plan: p, host: db, metric: disk, estimate: likely }
            exp_annotations: { summary: "db disk is full, or likely to be within 4 days" }

  - name: a date that jumps to and fro neither fires on one plan nor resolves on one
    interval: 5m
    input_series:
      - { series: 'capcast_plan_start_timestamp_seconds{plan="p"}', values: 0+300x400 }
      - series: capcast_run_out_seconds{plan="p", host="db", metric="disk", estimate="likely"}
        values: 9000x2 900000x20 9000x23 900000x11 9000x11 900000x320
    alert_rule_test:
      - { eval_time: 10m, alertname: CapcastRunsOutSoon }
      - { eval_time: 2h20m, alertname: CapcastRunsOutSoon }
      - { eval_time: 3h, alertname: CapcastRunsOutSoon, exp_alerts: *soon }
      - { eval_time: 4h30m, alertname: CapcastRunsOutSoon, exp_alerts: *soon }
      - { eval_time: 5h30m, alertname: CapcastRunsOutSoon, exp_alerts: *soon }
      - { eval_time: 29h, alertname: CapcastRunsOutSoon, exp_alerts: *soon }
      - { eval_time: 31h, alertname: CapcastRunsOutSoon }

  - name: a status that comes and goes makes one alert, and a series to watch makes none
    interval: 5m
    input_series:
      - series: capcast_status{plan="p", host="db", metric="disk", status="at_risk"}
        values: 1x83 stale _x23 1x11 stale
      - series: capcast_status{plan="p", host="web", metric="disk", status="watch"}
        values: 1x500
    alert_rule_test:
      - { eval_time: 5h, alertname: CapcastAtRisk }
      - eval_time: 8h
        alertname: CapcastAtRisk
        exp_alerts: &at_risk
          - exp_labels: { severity: warning, plan: p, host: db, metric: disk }
            exp_annotations: { summary: "db disk may run out within the plan's horizon" }
      - { eval_time: 30h, alertname: CapcastAtRisk, exp_alerts: *at_risk }
      - { eval_time: 36h, alertname: CapcastAtRisk }

  - name: a plan that stops is stale, one that goes is missing, and an unknown series is told
    interval: 5m
    input_series:
      - { series: 'capcast_plan_start_timestamp_seconds{plan="stuck"}', values: 0x400 }
      - { series: 'capcast_plan_start_timestamp_seconds{plan="fresh"}', values: 0+300x400 }
      - { series: 'capcast_plan_start_timestamp_seconds{plan="gone"}', values: 0+300x12 stale }
      - series: capcast_status{plan="fresh", host="db", metric="disk", status="unknown"}
        values: 1x400
    alert_rule_test:
      - { eval_time: 25h, alertname: CapcastPlanStale }
      - eval_time: 27h
        alertname: CapcastPlanStale
        exp_alerts:
          - exp_labels: { severity: warning, plan: stuck }
            exp_annotations: { summary: The history behind the plan stuck ended over a day ago }
      - { eval_time: 90m, alertname: CapcastPlanMissing }
      - eval_time: 3h
        alertname: CapcastPlanMissing
        exp_alerts:
          - exp_labels: { severity: warning, plan: gone }
            exp_annotations: { summary: A capacity plan is no longer exported }
      - eval_time: 25h
        alertname: CapcastCannotTell
        exp_alerts:
          - exp_labels: { severity: info, plan: fresh, host: db, metric: disk, status: unknown }
            exp_annotations: { summary: db disk cannot be planned }

  - name: no plan at all is missing too
    input_series: []
    alert_rule_test:
      - eval_time: 2h
        alertname: CapcastPlanMissing
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: A capacity plan is no longer exported }

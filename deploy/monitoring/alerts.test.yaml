# For `promtool test rules`. Each alert is checked once when it must be quiet, and once when it must fire.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'heptad_ready{component="store"}', values: 1x3 stale }
      - { series: 'heptad_ready{component="router"}', values: 1x30 }
    alert_rule_test:
      - { alertname: HeptadServiceDown, eval_time: 3m }
      - alertname: HeptadServiceDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, component: store }
            exp_annotations: { summary: No replica of the store is running. }
  - interval: 1m
    input_series:
      - { series: 'heptad_ready{component="store", instance="a"}', values: 0x30 }
      - { series: 'heptad_ready{component="store", instance="b"}', values: 1x4 0x25 }
    alert_rule_test:
      - { alertname: HeptadServiceWaiting, eval_time: 4m }
      - alertname: HeptadServiceWaiting
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, component: store }
            exp_annotations: { summary: Every replica of the store waits for NATS or Postgres. }
  - interval: 1m
    input_series:
      - { series: 'heptad_stream_usage_bytes{stream="RECEIVED"}', values: 79x4 90x25 }
      - { series: 'heptad_stream_limit_bytes{stream="RECEIVED"}', values: 100x30 }
    alert_rule_test:
      - { alertname: HeptadStreamFilling, eval_time: 4m }
      - alertname: HeptadStreamFilling
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, stream: RECEIVED }
            exp_annotations: { summary: RECEIVED has used 90% of its budget. }
  - interval: 1m
    input_series:
      - { series: 'heptad_stream_age_seconds{stream="STORED"}', values: 0+60x30 }
      - { series: 'heptad_stream_age_seconds{stream="QUEUED"}', values: 9000x30 }
    alert_rule_test:
      - { alertname: HeptadStreamBehind, eval_time: 5m }
      - alertname: HeptadStreamBehind
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, stream: STORED }
            exp_annotations: { summary: The oldest batch of STORED has waited 10m 0s. }
  - interval: 1m
    input_series:
      - { series: 'heptad_link_state{link="emr", state="down"}', values: 1x30 }
      - { series: 'heptad_link_state{link="lab", state="paused"}', values: 1x30 }
    alert_rule_test:
      - { alertname: HeptadLinkDown, eval_time: 4m }
      - alertname: HeptadLinkDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, link: emr }
            exp_annotations: { summary: Link emr is not sending. }
  - interval: 1m
    input_series:
      - { series: 'heptad_queue_age_seconds{link="emr", queue="ADT"}', values: 0+60x30 }
      - { series: 'heptad_queue_age_seconds{link="lab", queue="ADT"}', values: 0+60x30 }
      - { series: 'heptad_link_state{link="lab", state="closed"}', values: 1x30 }
    alert_rule_test:
      - { alertname: HeptadQueueOld, eval_time: 15m }
      - alertname: HeptadQueueOld
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, link: emr, queue: ADT }
            exp_annotations: { summary: A message for emr has waited 20m 0s in ADT. }
  - interval: 1m
    input_series:
      - { series: 'heptad_queue_parked{link="emr", queue="ADT"}', values: 0x4 2x25 }
    alert_rule_test:
      - { alertname: HeptadMessagesParked, eval_time: 4m }
      - alertname: HeptadMessagesParked
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, link: emr, queue: ADT }
            exp_annotations: { summary: 2 parked for emr in ADT. }
  - interval: 1m
    input_series:
      - { series: 'heptad_messages_stored_total{source="lab", verdict="rejected"}', values: _x5 1x40 }
      - { series: 'heptad_messages_stored_total{source="lab", verdict="new"}', values: 0+9x45 }
    alert_rule_test:
      - { alertname: HeptadMessagesNotLoaded, eval_time: 30m }
      - alertname: HeptadMessagesNotLoaded
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, source: lab, verdict: rejected }
            exp_annotations: { summary: Messages from lab were rejected by the store. }
  - interval: 1m
    input_series:
      - { series: 'heptad_job_duration_seconds_count{agent="sync", outcome="failed"}', values: 1x90 2x30 }
    alert_rule_test:
      - { alertname: HeptadJobFailed, eval_time: 80m }
      - alertname: HeptadJobFailed
        eval_time: 100m
        exp_alerts:
          - exp_labels: { severity: warning, agent: sync }
            exp_annotations: { summary: A run of sync failed. }
  - interval: 1m
    input_series:
      - { series: 'heptad_ownership_takeovers_total{kind="lane"}', values: 4x10 4+8x30 }
      - { series: 'heptad_parts{kind="lane"}', values: 4x40 }
    alert_rule_test:
      - { alertname: HeptadOwnershipUnsteady, eval_time: 10m }
      - alertname: HeptadOwnershipUnsteady
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, kind: lane }
            exp_annotations: { summary: Each lane keeps moving between replicas. }
  - interval: 1m
    input_series:
      - { series: 'heptad_problems{component="ingest", kind="source"}', values: 0x4 1x25 }
      - { series: 'heptad_problems{component="scheduler", kind="link"}', values: 1x30 }
    alert_rule_test:
      - { alertname: HeptadProblem, eval_time: 8m }
      - alertname: HeptadProblem
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, component: ingest, kind: source }
            exp_annotations: { summary: The ingest has a problem with a source. }

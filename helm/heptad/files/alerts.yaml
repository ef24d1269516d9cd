# Prometheus rules. docs/runbook.md says what to do for each alert. One `job` is one engine.
groups:
  - name: heptad
    rules:
      - alert: HeptadServiceDown
        expr: |
          max by (job, component) (last_over_time(heptad_ready[1d]))
            unless max by (job, component) (heptad_ready)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "No replica of the {{ $labels.component }} is running."
      - alert: HeptadServiceWaiting
        expr: max by (job, component) (heptad_ready) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Every replica of the {{ $labels.component }} waits for NATS or Postgres."
      - alert: HeptadStreamFilling
        expr: max by (job, stream) (heptad_stream_usage_bytes / heptad_stream_limit_bytes) > 0.8
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.stream }} has used {{ $value | humanizePercentage }} of its budget."
      - alert: HeptadStreamBehind
        expr: max by (job, stream) (heptad_stream_age_seconds{stream!="QUEUED"}) > 300
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The oldest batch of {{ $labels.stream }} has waited {{ $value | humanizeDuration }}."
      - alert: HeptadLinkDown
        expr: max by (job, link) (heptad_link_state{state=~"down|held|unowned|removed"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Link {{ $labels.link }} is not sending."
      - alert: HeptadQueueOld
        expr: |
          max by (job, link, queue) (heptad_queue_age_seconds) > 900
            unless on (job, link) heptad_link_state{state=~"closed|paused"}
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "A message for {{ $labels.link }} has waited {{ $value | humanizeDuration }} in {{ $labels.queue }}."
      - alert: HeptadMessagesParked
        expr: max by (job, link, queue) (heptad_queue_parked) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} parked for {{ $labels.link }} in {{ $labels.queue }}."
      # A counter appears with its first event, which `increase` cannot see. The part after `or` does.
      - alert: HeptadMessagesNotLoaded
        expr: |
          sum by (job, source, verdict) (
            increase(heptad_messages_stored_total{verdict=~"rejected|parked"}[15m]) > 0
              or heptad_messages_stored_total{verdict=~"rejected|parked"}
                unless last_over_time(heptad_messages_stored_total[1h] offset 15m)
          )
        labels: { severity: warning }
        annotations:
          summary: "Messages from {{ $labels.source }} were {{ $labels.verdict }} by the store."
      - alert: HeptadJobFailed
        expr: |
          sum by (job, agent) (
            increase(heptad_job_duration_seconds_count{outcome="failed"}[1h]) > 0
              or heptad_job_duration_seconds_count{outcome="failed"}
                unless last_over_time(heptad_job_duration_seconds_count[1h] offset 1h)
          )
        labels: { severity: warning }
        annotations:
          summary: "A run of {{ $labels.agent }} failed."
      - alert: HeptadOwnershipUnsteady
        expr: |
          sum by (job, kind) (increase(heptad_ownership_takeovers_total[15m]))
            > 10 * sum by (job, kind) (heptad_parts)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Each {{ $labels.kind }} keeps moving between replicas."
      - alert: HeptadProblem
        expr: sum by (job, component, kind) (heptad_problems{kind!~"link|messages|agent"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.component }} has a problem with a {{ $labels.kind }}."

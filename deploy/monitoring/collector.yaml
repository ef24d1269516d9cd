# An OpenTelemetry Collector: traces go to Jaeger, and logs to its own output. Prometheus scrapes the metrics.
receivers:
  otlp:
    protocols:
      http: { endpoint: "0.0.0.0:4318" }
      # A span that accepts a batch names every receipt in it.
      grpc: { endpoint: "0.0.0.0:4317", max_recv_msg_size_mib: 32 }
processors:
  memory_limiter: { check_interval: 1s, limit_mib: 512 }
exporters:
  otlphttp: { endpoint: "http://jaeger:4318" }
  debug: { verbosity: normal }
service:
  pipelines:
    traces: { receivers: [otlp], processors: [memory_limiter], exporters: [otlphttp] }
    logs: { receivers: [otlp], processors: [memory_limiter], exporters: [debug] }

# The five services with Postgres and NATS, on one host. See docs/deploying.md.
#
#   echo "HEPTAD_SECRET=$(openssl rand -hex 32)" > .env
#   echo "SERVER_PASSWORD=h$(openssl rand -hex 24)" >> .env
#   docker compose up --detach
#
# To watch it, add OTLP_ENDPOINT=http://collector:4318 to .env, and `--profile monitoring` to the command.

x-service: &service
  image: ${HEPTAD_IMAGE:-heptad:0.1.0}
  restart: unless-stopped
  # The drain takes up to 45 s.
  stop_grace_period: 60s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["./config:/etc/heptad:ro", "folders:/hl7"]
  depends_on: [folders, nats]
  environment:
    HEPTAD_SECRET: ${HEPTAD_SECRET:?write .env as the top of compose.yaml says}
    DATABASE_URL: postgres://heptad:${SERVER_PASSWORD:?write .env as the top of compose.yaml says}@postgres/heptad
    NATS_URL: nats://heptad:${SERVER_PASSWORD}@nats:4222
    OTEL_METRICS_EXPORTER: prometheus
    OTEL_EXPORTER_PROMETHEUS_HOST: 0.0.0.0
    OTEL_EXPORTER_PROMETHEUS_PORT: "9464"
    OTEL_EXPORTER_OTLP_ENDPOINT: ${OTLP_ENDPOINT:-}

services:
  ingest:
    <<: *service
    build: { context: ../.., dockerfile: deploy/Dockerfile }
    command: [ingest]
    ports: ["${MLLP_ADDRESS:-127.0.0.1:2575}:2575"]
  store: { <<: *service, command: [store] }
  router: { <<: *service, command: [router] }
  scheduler: { <<: *service, command: [scheduler] }
  console:
    <<: *service
    command: [console]
    ports: ["${CONSOLE_ADDRESS:-127.0.0.1:8470}:8470"]

  # A new volume belongs to root, and the services do not run as root.
  folders:
    image: ${NATS_IMAGE:-nats:2.10-alpine}
    entrypoint: [chown, "65532:65532", /hl7]
    volumes: ["folders:/hl7"]

  postgres:
    image: ${POSTGRES_IMAGE:-postgres:17}
    restart: unless-stopped
    environment: { POSTGRES_USER: heptad, POSTGRES_PASSWORD: "${SERVER_PASSWORD}" }
    volumes: ["postgres:/var/lib/postgresql/data"]
  nats:
    image: ${NATS_IMAGE:-nats:2.10-alpine}
    restart: unless-stopped
    command: [nats-server, --config, /etc/heptad-nats.conf]
    environment: { PASSWORD: "${SERVER_PASSWORD}" }
    volumes: ["./nats.conf:/etc/heptad-nats.conf:ro", "nats:/data"]

  collector:
    profiles: [monitoring]
    image: otel/opentelemetry-collector:0.120.0
    volumes: ["../monitoring/collector.yaml:/etc/otelcol/config.yaml:ro"]
  jaeger:
    profiles: [monitoring]
    image: jaegertracing/all-in-one:1.66.0
    ports: ["127.0.0.1:16686:16686"]
  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.2.1
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ../monitoring/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro
  grafana:
    profiles: [monitoring]
    image: grafana/grafana:11.5.2
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../monitoring/grafana-datasources.yaml:/etc/grafana/provisioning/datasources/heptad.yaml:ro
      - ../monitoring/grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/heptad.yaml:ro
      - ../monitoring/dashboards:/etc/heptad-dashboards:ro

volumes: { folders: {}, postgres: {}, nats: {} }

# These defaults make a trial, with one Postgres and one NATS of its own. See values-production.yaml.

image:
  # Build it from deploy/Dockerfile, and push it where your cluster can pull it.
  repository: heptad
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# heptad.yaml, as text: `--set-file config=heptad.yaml`. As YAML values, Helm would turn N into false and
# 2.30 into 2.3. The chart adds data_dir, database_url, nats_url, services and console.
# A change is taken up without a restart.
config: |
  sources:
    adt:
      mllp: { listen: 0.0.0.0:2575 }

# Files beside heptad.yaml, such as lookup tables, by name.
files: {}

# For every service: variables for ${NAME} in heptad.yaml, or OTEL_*.
env: []
envFrom: []

# Folders and certificates, by name. With several replicas, a folder's claim must be ReadWriteMany.
#   inbox:
#     mountPath: /hl7/in
#     services: [ingest]
#     readWriteOnce: true    # the old pod then stops before the new one starts; found by itself for an existing claim
#     source: { persistentVolumeClaim: { claimName: hl7-in } }
volumes: {}

# The secret that the services share. Without an existing Secret, one is generated and kept.
secret:
  existingSecret: ""
  key: secret

# TLS between the services: a Secret with tls.crt, tls.key and ca.crt, and the name in its certificate.
tls:
  existingSecret: ""
  serverName: heptad

# What each of the five services has, unless its own section below says otherwise.
defaults:
  replicas: 1
  resources:
    requests: { cpu: 100m, memory: 128Mi }
    limits: { memory: 1Gi }
  autoscaling:
    # none, cpu, or backlog. Backlog needs KEDA, and suits the store, the router and the scheduler.
    mode: none
    minReplicas: 2
    maxReplicas: 4
    cpuPercent: 70
    # Waiting batches for each replica.
    backlog: 50
  disruptionBudget:
    enabled: true
    maxUnavailable: 1
  # Replicas keep apart by these node labels, where they can.
  spreadOver: [kubernetes.io/hostname, topology.kubernetes.io/zone]
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podAnnotations: {}
  podSecurityContext:
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch

ingest: {}
store:
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 2Gi }
router: {}
scheduler: {}
console: {}

# The keys of heptad.yaml's `console` that the chart does not set: name, colour, editing and session.
consoleSettings: {}

# One address for the listeners of all ingest replicas. In heptad.yaml, each listens on 0.0.0.0.
mllp:
  # By a name of at most 15 characters. Set one to null to remove it.
  ports: { adt: 2575 }
  type: ClusterIP
  annotations: {}
  # For NodePort and LoadBalancer. Local keeps the senders' addresses, which a source's `allow` needs.
  externalTrafficPolicy: Local
  loadBalancerSourceRanges: []

# For the console.
ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}

# Admits the release's own pods, and to each of these ports the peers listed. An empty list admits no other.
networkPolicy:
  enabled: false
  mllpFrom: []
  consoleFrom: []
  grpcFrom: []
  metricsFrom: []

telemetry:
  # A collector, such as http://collector.monitoring:4318, for traces and logs.
  otlpEndpoint: ""
  # For the Prometheus Operator. `labels` are those that your Prometheus selects by.
  serviceMonitor: { enabled: false, interval: 30s, labels: {} }
  prometheusRule: { enabled: false, labels: {} }
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboards:
    enabled: false
    labels: { grafana_dashboard: "1" }
  # Where KEDA asks for the backlog.
  prometheusUrl: ""

postgres:
  # A Secret with the URL of your own. Without one, the chart runs a single Postgres with no backups.
  existingSecret: ""
  key: url
  image: postgres:17
  storage: 8Gi
  storageClass: ""
  resources:
    requests: { cpu: 250m, memory: 512Mi }

nats:
  # A Secret with the URLs of your own, joined by commas. It must run with `sync_interval: always`.
  existingSecret: ""
  key: url
  # Copies of each stream in your own cluster. The chart writes it into heptad.yaml as `broker.replicas`.
  replicas: 1
  image: nats:2.10-alpine
  storage: 8Gi
  storageClass: ""
  resources:
    requests: { cpu: 100m, memory: 256Mi }

# A starting point: two of each service, your own Postgres, and your own three-node NATS of 2.14 or later.

config: |
  sources:
    adt:
      mllp: { listen: 0.0.0.0:2575 }

postgres: { existingSecret: heptad-postgres-url }
nats: { existingSecret: heptad-nats-url, replicas: 3 }

defaults: { replicas: 2 }
store:
  resources:
    requests: { cpu: 1, memory: 1Gi }

networkPolicy:
  enabled: true
  mllpFrom: [{ ipBlock: { cidr: 10.0.0.0/8 } }]
  consoleFrom: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: ingress } } }]
  metricsFrom: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: monitoring } } }]

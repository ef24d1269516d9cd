{{- range $service := include "heptad.services" . | splitList " " }}
{{- $it := list $ $service }}
{{- $settings := include "heptad.settings" $it | fromYaml }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "heptad.metadata" $it | nindent 2 }}
spec:
  {{- if eq $settings.autoscaling.mode "none" }}
  replicas: {{ $settings.replicas }}
  {{- end }}
  strategy:
    {{- if include "heptad.hasExclusiveVolume" $it }}
    # A new pod on another node would wait for ever for the volume that the old one has.
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
    {{- else }}
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
    {{- end }}
  selector:
    matchLabels:
      {{- include "heptad.componentSelector" $it | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "heptad.componentSelector" $it | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/wiring" (include "heptad.wiring" $ | sha256sum)) $settings.podAnnotations | toYaml | nindent 8 }}
    spec:
      {{- include "heptad.podSecurity" $settings.podSecurityContext | nindent 6 }}
      {{- include "heptad.pullSecrets" $ | nindent 6 }}
      # The wait before the stop, 45 s for the drain, and the last export.
      terminationGracePeriodSeconds: 60
      {{- range $key := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $settings $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- range $settings.spreadOver }}
        - topologyKey: {{ quote . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "heptad.componentSelector" $it | nindent 14 }}
        {{- end }}
      containers:
        - name: {{ $service }}
          args: [{{ $service }}]
          {{- include "heptad.container" $it | nindent 10 }}
          resources: {{ toJson $settings.resources }}
          ports:
            - { name: grpc, containerPort: 8471 }
            - { name: metrics, containerPort: 9464 }
            {{- if eq $service "console" }}
            - { name: http, containerPort: 8470 }
            {{- end }}
          # Liveness asks nothing of Postgres or NATS, since a restart would bring neither back.
          livenessProbe:
            httpGet: { path: /livez, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            initialDelaySeconds: 2
            periodSeconds: 5
            timeoutSeconds: 5
          {{- if has $service (list "ingest" "console") }}
          # New connections keep coming until every node has heard that the pod is going.
          lifecycle:
            preStop:
              sleep: { seconds: 5 }
          {{- end }}
      {{- include "heptad.volumes" $it | nindent 6 }}
{{- end }}

{{/* What a service's pod shares with the test's. Each takes (list $ COMPONENT). */}}

{{- define "heptad.container" -}}
{{- $ := first . }}
{{- $component := last . }}
{{- $values := $.Values }}
{{- $name := include "heptad.name" $ -}}
image: "{{ $values.image.repository }}:{{ $values.image.tag | default $.Chart.AppVersion }}"
imagePullPolicy: {{ $values.image.pullPolicy }}
{{ include "heptad.containerSecurity" $ }}
env:
  - { name: HEPTAD_CONFIG, value: /etc/heptad/heptad.yaml }
  {{- include "heptad.secretVariable" (list "HEPTAD_SECRET" ($values.secret.existingSecret | default (print $name "-generated")) ($values.secret.existingSecret | empty | ternary "secret" $values.secret.key)) | nindent 2 }}
  {{- if $values.nats.existingSecret }}
  {{- include "heptad.secretVariable" (list "NATS_URL" $values.nats.existingSecret $values.nats.key) | nindent 2 }}
  {{- else }}
  {{- include "heptad.secretVariable" (list "NATS_PASSWORD" (print $name "-generated") "nats") | nindent 2 }}
  - { name: NATS_URL, value: "nats://heptad:$(NATS_PASSWORD)@{{ $name }}-nats:4222" }
  {{- end }}
  {{- if eq $component "store" }}
  {{- if $values.postgres.existingSecret }}
  {{- include "heptad.secretVariable" (list "DATABASE_URL" $values.postgres.existingSecret $values.postgres.key) | nindent 2 }}
  {{- else }}
  {{- include "heptad.secretVariable" (list "POSTGRES_PASSWORD" (print $name "-generated") "postgres") | nindent 2 }}
  - { name: DATABASE_URL, value: "postgres://heptad:$(POSTGRES_PASSWORD)@{{ $name }}-postgres:5432/postgres" }
  {{- end }}
  {{- end }}
  - { name: HEPTAD_PROBES, value: "true" }
  - { name: OTEL_METRICS_EXPORTER, value: prometheus }
  - { name: OTEL_EXPORTER_PROMETHEUS_HOST, value: 0.0.0.0 }
  - { name: OTEL_EXPORTER_PROMETHEUS_PORT, value: "9464" }
  {{- with $values.telemetry.otlpEndpoint }}
  - { name: OTEL_EXPORTER_OTLP_ENDPOINT, value: {{ quote . }} }
  {{- end }}
  {{- with $values.env }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
envFrom: {{ toJson $values.envFrom }}
volumeMounts:
  - { name: heptad-config, mountPath: /etc/heptad, readOnly: true }
  - { name: heptad-scratch, mountPath: /tmp }
  {{- if $values.tls.existingSecret }}
  - { name: heptad-tls, mountPath: /etc/heptad-tls, readOnly: true }
  {{- end }}
  {{- range $volume, $_ := $values.volumes }}
  {{- if or (not .services) (has $component .services) }}
  - { name: {{ quote $volume }}, mountPath: {{ quote .mountPath }}, readOnly: {{ .readOnly | default false }} }
  {{- end }}
  {{- end }}
{{- end }}

{{- define "heptad.volumes" -}}
{{- $ := first . }}
{{- $component := last . -}}
volumes:
  - name: heptad-config
    configMap: { name: {{ include "heptad.name" $ }}-config }
  - name: heptad-scratch
    emptyDir: {}
  {{- with $.Values.tls.existingSecret }}
  - name: heptad-tls
    secret: { secretName: {{ quote . }} }
  {{- end }}
  {{- range $volume, $_ := $.Values.volumes }}
  {{- if or (not .services) (has $component .services) }}
  - name: {{ quote $volume }}
    {{- toYaml .source | nindent 4 }}
  {{- end }}
  {{- end }}
{{- end }}

{{/* The chart's part of heptad.yaml, which a service reads only when it starts. Takes $. */}}
{{- define "heptad.wiring" -}}
data_dir: /tmp/heptad
database_url: ${DATABASE_URL:-}
nats_url: ${NATS_URL}
{{- if and (gt (int .Values.nats.replicas) 1) (not (regexMatch "(?m)^\\x{FEFF}?broker *:" .Values.config)) }}
broker: { replicas: {{ .Values.nats.replicas }} }
{{- end }}
services:
  {{- range include "heptad.services" . | splitList " " }}
  {{ . }}: { listen: "0.0.0.0:8471", address: "{{ include "heptad.name" $ }}-{{ . }}:8471" }
  {{- end }}
  {{- if .Values.tls.existingSecret }}
  tls: { certificate: /etc/heptad-tls/tls.crt, key: /etc/heptad-tls/tls.key, ca: /etc/heptad-tls/ca.crt }
  server_name: {{ quote .Values.tls.serverName }}
  {{- end }}
console:
  listen: 0.0.0.0:8470
  {{- with .Values.consoleSettings }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  {{- if .Values.ingress.enabled }}
  url: "http{{ if .Values.ingress.tlsSecret }}s{{ end }}://{{ .Values.ingress.host }}"
  {{- end }}
{{- end }}

{{/* Not empty if the component mounts a volume that only one node can have. */}}
{{- define "heptad.hasExclusiveVolume" -}}
{{- $ := first . }}
{{- $component := last . }}
{{- range $.Values.volumes }}
{{- if or (not .services) (has $component .services) }}
{{- $exclusive := .readWriteOnce }}
{{- with dig "persistentVolumeClaim" "claimName" "" .source }}
{{- $modes := dig "spec" "accessModes" list (lookup "v1" "PersistentVolumeClaim" $.Release.Namespace .) }}
{{- $exclusive = or $exclusive (and $modes (not (has "ReadWriteMany" $modes)) (not (has "ReadOnlyMany" $modes))) }}
{{- end }}
{{- if $exclusive }}yes{{ end }}
{{- end }}
{{- end }}
{{- end }}

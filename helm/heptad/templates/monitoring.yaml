{{- with .Values.telemetry }}
{{- if .serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- merge (include "heptad.metadata" (list $ "metrics") | fromYaml) (pick .serviceMonitor "labels") | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "heptad.selector" $ | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .serviceMonitor.interval }}
      # The rules and the dashboards take one job for one engine.
      relabelings:
        - { action: replace, targetLabel: job, replacement: "{{ $.Release.Namespace }}/{{ include "heptad.name" $ }}" }
{{- end }}
{{- if .prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- merge (include "heptad.metadata" (list $ "alerts") | fromYaml) (pick .prometheusRule "labels") | toYaml | nindent 2 }}
spec:
  {{- $.Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .dashboards.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- merge (include "heptad.metadata" (list $ "dashboards") | fromYaml) (pick .dashboards "labels") | toYaml | nindent 2 }}
data:
  {{- range $path, $content := $.Files.Glob "files/dashboards/*.json" }}
  heptad-{{ base $path }}: {{ toString $content | toJson }}
  {{- end }}
{{- end }}
{{- end }}

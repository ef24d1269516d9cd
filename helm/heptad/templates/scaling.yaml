{{- $streams := dict "store" "RECEIVED" "router" "STORED" "scheduler" "QUEUED" }}
{{- $name := include "heptad.name" . }}
{{- range $service := include "heptad.services" . | splitList " " }}
{{- $it := list $ $service }}
{{- $settings := include "heptad.settings" $it | fromYaml }}
{{- $scaling := $settings.autoscaling }}
{{- if $settings.disruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "heptad.metadata" $it | nindent 2 }}
spec:
  maxUnavailable: {{ $settings.disruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "heptad.componentSelector" $it | nindent 6 }}
{{- end }}
{{- if eq $scaling.mode "cpu" }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "heptad.metadata" $it | nindent 2 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ $name }}-{{ $service }} }
  minReplicas: {{ $scaling.minReplicas }}
  maxReplicas: {{ $scaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ $scaling.cpuPercent }} }
{{- else if eq $scaling.mode "backlog" }}
{{- $stream := get $streams $service | required (printf "%s reads no stream, so it cannot scale on backlog" $service) }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "heptad.metadata" $it | nindent 2 }}
spec:
  scaleTargetRef: { name: {{ $name }}-{{ $service }} }
  minReplicaCount: {{ $scaling.minReplicas }}
  maxReplicaCount: {{ $scaling.maxReplicas }}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ required "scaling on backlog needs telemetry.prometheusUrl" $.Values.telemetry.prometheusUrl | quote }}
        query: max(heptad_stream_backlog{job="{{ $.Release.Namespace }}/{{ $name }}", stream="{{ $stream }}"})
        threshold: {{ $scaling.backlog | int | quote }}
{{- end }}
{{- end }}

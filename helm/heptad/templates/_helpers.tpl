{{/* Leaves room for a component's name, and for what a StatefulSet adds to it. */}}
{{- define "heptad.name" -}}
{{- ternary .Release.Name (print .Release.Name "-heptad") (contains "heptad" .Release.Name) | trunc 42 | trimSuffix "-" }}
{{- end }}

{{- define "heptad.services" }}ingest store router scheduler console{{ end }}

{{- define "heptad.selector" -}}
app.kubernetes.io/name: heptad
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "heptad.labels" -}}
{{ include "heptad.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{/* The next three take (list $ COMPONENT). */}}
{{- define "heptad.componentSelector" -}}
{{ include "heptad.selector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "heptad.metadata" -}}
name: {{ include "heptad.name" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "heptad.labels" (first .) | nindent 2 }}
  app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* A service's own section over `defaults`. */}}
{{- define "heptad.settings" -}}
{{- $values := (first .).Values }}
{{- mergeOverwrite (deepCopy $values.defaults) (get $values (last .) | default dict) | toYaml }}
{{- end }}

{{/* These two make up the restricted Pod Security profile. The first takes the user and groups. */}}
{{- define "heptad.podSecurity" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  {{- merge (dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault")) . | toYaml | nindent 2 }}
{{- end }}

{{- define "heptad.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{- define "heptad.pullSecrets" -}}
imagePullSecrets: [{{ range .Values.image.pullSecrets }}{ name: {{ quote . }} }, {{ end }}]
{{- end }}

{{/* A variable from a Secret. Takes (list NAME SECRET KEY). */}}
{{- define "heptad.secretVariable" -}}
- name: {{ index . 0 }}
  valueFrom:
    secretKeyRef: { name: {{ index . 1 | quote }}, key: {{ index . 2 | quote }} }
{{- end }}

{{- with regexFind "(?m)^\\x{FEFF}?(data_dir|database_url|nats_url|services|console) *:" .Values.config }}
{{- fail (printf "the chart sets `%s` itself; remove it from `config` (the console's name and the like go under `consoleSettings`)" (trimSuffix ":" .)) }}
{{- end }}
{{- if and (gt (int .Values.nats.replicas) 1) (regexMatch "(?m)^\\x{FEFF}?broker *:" .Values.config) }}
{{- if not (regexMatch (printf "replicas *: *%d\\b" (int .Values.nats.replicas)) .Values.config) }}
{{- fail (printf "`config` has a `broker` section, so give that `replicas: %d`" (int .Values.nats.replicas)) }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "heptad.metadata" (list . "config") | nindent 2 }}
data:
  {{- $whole := print .Values.config "\n" (include "heptad.wiring" .) "\n" }}
  {{- merge (dict "heptad.yaml" $whole) .Values.files | toYaml | nindent 2 }}

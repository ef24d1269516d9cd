{{- with regexFind "(?m)^\\x{FEFF}?(data_dir|database_url|nats_url|services|console) *:" .Values.config }}
{{- fail (printf "the chart sets `%s` itself; remove it from `config`" (trimSuffix ":" .)) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "heptad.metadata" (list . "config") | nindent 2 }}
data:
  {{- $whole := print .Values.config "\n" (include "heptad.wiring" .) "\n" }}
  {{- merge (dict "heptad.yaml" $whole) .Values.files | toYaml | nindent 2 }}

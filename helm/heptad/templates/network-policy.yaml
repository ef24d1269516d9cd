{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "heptad.metadata" (list $ "all") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "heptad.selector" $ | nindent 6 }}
  # Links, agents and alerts may lead anywhere, so the way out is left open.
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              {{- include "heptad.selector" $ | nindent 14 }}
    {{- $mllp := values ($.Values.mllp.ports | default dict) | compact | sortAlpha }}
    {{- range list (list .mllpFrom $mllp) (list .consoleFrom (list 8470)) (list .grpcFrom (list 8471)) (list .metricsFrom (list 9464)) }}
    {{- /* A rule without peers, or without ports, would admit all. */}}
    {{- if and (first .) (last .) }}
    - from: {{ first . | toJson }}
      ports: [{{ range last . }}{ port: {{ . }} }, {{ end }}]
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}

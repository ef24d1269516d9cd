{{- range $service := include "heptad.services" . | splitList " " }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "heptad.metadata" (list $ $service) | nindent 2 }}
spec:
  clusterIP: None
  # A replica that waits for a server must still be able to say so.
  publishNotReadyAddresses: true
  selector:
    {{- include "heptad.componentSelector" (list $ $service) | nindent 4 }}
  ports:
    - { name: grpc, port: 8471, appProtocol: grpc }
    - { name: metrics, port: 9464 }
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "heptad.metadata" (list . "web") | nindent 2 }}
spec:
  selector:
    {{- include "heptad.componentSelector" (list . "console") | nindent 4 }}
  ports:
    - { name: http, port: 8470 }
{{- with .Values.mllp }}
{{- if values (.ports | default dict) | compact }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "heptad.metadata" (list $ "mllp") | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  type: {{ .type }}
  {{- if ne .type "ClusterIP" }}
  externalTrafficPolicy: {{ .externalTrafficPolicy }}
  {{- end }}
  {{- with .loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{ toJson . }}
  {{- end }}
  selector:
    {{- include "heptad.componentSelector" (list $ "ingest") | nindent 4 }}
  ports:
    {{- range $name, $port := .ports }}
    {{- if $port }}
    - { name: {{ quote $name }}, port: {{ $port }} }
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}

{{/* A server for a trial, up to its container's command. Takes (list $ NAME PORT USER). */}}
{{- define "heptad.trialServer" -}}
{{- $ := index . 0 }}
{{- $server := index . 1 }}
{{- $port := index . 2 }}
{{- $user := index . 3 }}
{{- $it := list $ $server }}
{{- $settings := get $.Values $server -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "heptad.metadata" $it | nindent 2 }}
spec:
  selector:
    {{- include "heptad.componentSelector" $it | nindent 4 }}
  ports:
    - { name: {{ $server }}, port: {{ $port }} }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "heptad.metadata" $it | nindent 2 }}
spec:
  serviceName: {{ include "heptad.name" $ }}-{{ $server }}
  selector:
    matchLabels:
      {{- include "heptad.componentSelector" $it | nindent 6 }}
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $settings.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: { storage: {{ $settings.storage }} }
  template:
    metadata:
      labels:
        {{- include "heptad.componentSelector" $it | nindent 8 }}
    spec:
      {{- include "heptad.podSecurity" (dict "runAsUser" $user "runAsGroup" $user "fsGroup" $user "fsGroupChangePolicy" "OnRootMismatch") | nindent 6 }}
      {{- include "heptad.pullSecrets" $ | nindent 6 }}
      volumes:
        - { name: scratch, emptyDir: {} }
      containers:
        - name: {{ $server }}
          image: {{ quote $settings.image }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          {{- include "heptad.containerSecurity" $ | nindent 10 }}
          resources: {{ toJson $settings.resources }}
          env:
            {{- include "heptad.secretVariable" (list "PASSWORD" (print (include "heptad.name" $) "-generated") $server) | nindent 12 }}
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: scratch, mountPath: /tmp }
          readinessProbe:
            tcpSocket: { port: {{ $port }} }
            periodSeconds: 5
{{- end }}

{{- if not (and .Values.secret.existingSecret .Values.postgres.existingSecret .Values.nats.existingSecret) }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (print (include "heptad.name" .) "-generated")).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "heptad.metadata" (list . "generated") | nindent 2 }}
  annotations:
    # The servers' volumes outlive the release, and so must their passwords.
    helm.sh/resource-policy: keep
data:
  {{- /* NATS would read a password that starts with a digit as a number. */}}
  {{- range list "secret" "postgres" "nats" }}
  {{ . }}: {{ get $kept . | default (print "h" (randAlphaNum 47) | b64enc) }}
  {{- end }}
{{- end }}

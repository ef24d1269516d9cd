{{- $it := list . "test" }}
apiVersion: v1
kind: Pod
metadata:
  {{- include "heptad.metadata" $it | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  restartPolicy: Never
  {{- include "heptad.podSecurity" .Values.defaults.podSecurityContext | nindent 2 }}
  {{- include "heptad.pullSecrets" . | nindent 2 }}
  containers:
    # Succeeds when every service answers, and none waits for Postgres or NATS.
    - name: status
      args: [status]
      {{- include "heptad.container" $it | nindent 6 }}
  {{- include "heptad.volumes" $it | nindent 2 }}

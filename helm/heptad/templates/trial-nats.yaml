{{- if not .Values.nats.existingSecret }}
{{ include "heptad.trialServer" (list . "nats" 4222 1000) }}
          command:
            - sh
            - -ec
            - |
              cat > /tmp/nats.conf <<'END'
              # Heptad takes this name as proof of the sync_interval below.
              server_name: heptad-private
              authorization { user: heptad, password: $PASSWORD }
              jetstream { store_dir: /data, sync_interval: always }
              END
              exec nats-server --config /tmp/nats.conf
{{- end }}

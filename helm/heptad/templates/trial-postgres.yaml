{{- if not .Values.postgres.existingSecret }}
{{ include "heptad.trialServer" (list . "postgres" 5432 999) }}
          command:
            - sh
            - -ec
            - |
              # Made under another name first, so that an interrupted start leaves no half of a database.
              if [ ! -d /data/postgres ]; then
                rm -rf /data/draft
                printenv PASSWORD > /tmp/password
                initdb -D /data/draft -U heptad --pwfile /tmp/password -A scram-sha-256 -E UTF8 --locale C
                echo 'host all all all scram-sha-256' >> /data/draft/pg_hba.conf
                mv /data/draft /data/postgres
              fi
              # Kubernetes may have opened the volume to the group, which Postgres refuses.
              chmod 700 /data/postgres
              exec postgres -D /data/postgres -h '*' -k /tmp
{{- end }}

global: { scrape_interval: 15s, evaluation_interval: 15s }
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: heptad
    # One target for each replica.
    dns_sd_configs:
      - { names: [ingest, store, router, scheduler, console], type: A, port: 9464 }

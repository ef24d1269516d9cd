apiVersion: 1
providers:
  - { name: Heptad, folder: Heptad, type: file, options: { path: /etc/heptad-dashboards } }

apiVersion: 1
providers:
  - name: accel-exporter
    type: file
    updateIntervalSeconds: 30
    options:
      path: /etc/grafana/dashboards

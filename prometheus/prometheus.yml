global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - rules/*.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  - job_name: accel-exporter
    static_configs:
      - targets: ["127.0.0.1:21946"]

  # Down, with no alert, unless the demo is running.
  - job_name: accel-demo
    static_configs:
      - targets: ["127.0.0.1:21945"]
        labels:
          instance: demo-phone

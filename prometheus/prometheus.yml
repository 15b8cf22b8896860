global:
  scrape_interval: 5s
  evaluation_interval: 5s
  # Finer quantiles. Delete these two lines for a Prometheus older than 3.8.
  scrape_native_histograms: true
  always_scrape_classic_histograms: true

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

apiVersion: 1
datasources:
  - name: Prometheus
    type: prometheus
    uid: accel-prometheus
    access: proxy
    url: http://127.0.0.1:9090
    isDefault: true
    jsonData:
      # Grafana sizes its rate windows from this: keep it equal to scrape_interval in prometheus/prometheus.yml.
      timeInterval: 5s

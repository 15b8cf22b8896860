# For the Prometheus Operator: apply it in the DaemonSet's namespace. See docs/alerts.md.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: accel-exporter
  labels:
    app.kubernetes.io/name: accel-exporter
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: accel-exporter
  # The rules read these, and Prometheus drops them where native histograms are on.
  scrapeClassicHistograms: true
  podMetricsEndpoints:
    - port: metrics
      honorLabels: true
      relabelings:
        # The exporter's own names would pass for a program's, on every series that has none.
        - action: labeldrop
          regex: namespace|pod|container
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: instance
        - action: replace
          replacement: accel-exporter
          targetLabel: job

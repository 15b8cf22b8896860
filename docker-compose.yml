# docker compose up                   this host, at http://localhost:3000
# docker compose --profile demo up    a simulated phone too, as the instance demo-phone
name: accel-exporter

# The host's network lets programs on the host reach the exporter's abstract socket with no setting.
# It publishes whatever listens, so each service below is told to listen on loopback only.
x-service: &service
  network_mode: host
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  exporter:
    <<: *service
    build: .
    read_only: true
    # To follow the threads of the programs that report to it.
    pid: host
    command:
      - --web.listen-address=127.0.0.1:21946
      - --path.sysfs=/host/sys
      - --path.procfs=/host/proc
      - --workload-labels
      - --incidents.dir=/var/lib/accel-exporter/incidents
    volumes:
      - /sys:/host/sys:ro
      - /proc:/host/proc:ro
      - exporter:/var/lib/accel-exporter

  demo:
    <<: *service
    profiles: [demo]
    build: .
    read_only: true
    command: [demo, --web.listen-address=127.0.0.1:21945]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.14.0
    command:
      - --web.listen-address=127.0.0.1:9090
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.34.1
    command:
      - --web.listen-address=127.0.0.1:9093
      - --cluster.listen-address=
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
    volumes:
      - ./prometheus/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager

  grafana:
    <<: *service
    image: grafana/grafana:13.2.0
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_SERVER_HTTP_PORT: "3000"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/accel-throttling.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

volumes:
  exporter:
  prometheus:
  alertmanager:
  grafana:

rule_files: [../rules/*.yml]
group_eval_order: [accel-thresholds, accel-hardware, accel-workload, accel-hardware-alerts, accel-workload-alerts, accel-exporter-alerts]

tests:
  - name: a source must keep failing
    interval: 1m
    input_series:
      - { series: 'accel_collector_success{collector="nvml"}', values: 1x4 0+0x15 }
      - { series: 'accel_collector_success{collector="thermal"}', values: 1x4 0+0x2 1x12 }
    promql_expr_test:
      - expr: &ever group without (alertstate) (count_over_time(ALERTS{alertstate="firing"}[1d]))
        eval_time: 20m
        exp_samples:
          - { value: 1, labels: '{alertname="AccelSourceFailing", severity="warning", collector="nvml"}' }

  - name: records must keep being lost
    interval: 1m
    input_series:
      - { series: 'accel_probe_lost_records_total{instance="losing"}', values: 0+40x40 }
      - { series: 'accel_probe_lost_records_total{instance="once"}', values: 0+0x9 500x30 }
      - { series: 'accel_probe_lost_records_total{instance="restarted"}', values: 700x9 stale 0 90x28 }
    promql_expr_test:
      - expr: *ever
        eval_time: 40m
        exp_samples:
          - { value: 1, labels: '{alertname="AccelProbeLosingRecords", severity="warning", instance="losing"}' }

  - name: the socket must stay taken
    interval: 1m
    input_series:
      - { series: 'accel_probe_listening{instance="taken"}', values: 0+0x10 }
      - { series: 'accel_probe_listening{instance="handed-over"}', values: 0+0x2 1x7 }
    promql_expr_test:
      - expr: *ever
        eval_time: 10m
        exp_samples:
          - { value: 1, labels: '{alertname="AccelProbeSocketTaken", severity="warning", instance="taken"}' }

  - name: an exporter is missed under any job name, unlike other targets, a quick restart and the demo
    interval: 1m
    input_series:
      - { series: 'up{job="accel-exporter", instance="never-up"}', values: 0+0x20 }
      - { series: 'up{job="accel-exporter", instance="restarted"}', values: 1x5 0+0x2 1x11 }
      - { series: 'up{job="gpus", instance="gone"}', values: 1x5 0+0x14 }
      - { series: 'accel_collector_success{job="gpus", instance="gone", collector="cpu"}', values: 1x5 stale }
      - { series: 'up{job="node", instance="other"}', values: 1x5 0+0x14 }
      - { series: 'up{job="accel-demo", instance="demo"}', values: 1x5 0+0x14 }
      - { series: 'accel_collector_success{job="accel-demo", instance="demo", collector="cpu"}', values: 1x5 stale }
      - { series: 'accel_simulated{job="accel-demo", instance="demo"}', values: 1x5 stale }
    promql_expr_test:
      - expr: *ever
        eval_time: 20m
        exp_samples:
          - { value: 1, labels: '{alertname="AccelExporterDown", severity="critical", job="accel-exporter", instance="never-up"}' }
          - { value: 1, labels: '{alertname="AccelExporterDown", severity="critical", job="gpus", instance="gone"}' }

  - name: in a job that is shared with other pods, only exporters are missed, for as long as they are down
    interval: 1m
    input_series:
      - { series: 'up{job="kubernetes-pods", instance="node1", pod="accel-1"}', values: 1x90 }
      - { series: 'accel_collector_success{job="kubernetes-pods", instance="node1", pod="accel-1"}', values: 1x90 }
      - { series: 'up{job="kubernetes-pods", instance="node2", pod="accel-2"}', values: 1x5 0+0x84 }
      - { series: 'accel_collector_success{job="kubernetes-pods", instance="node2", pod="accel-2"}', values: 1x5 stale }
      - { series: 'up{job="kubernetes-pods", instance="10.0.0.3:21946", pod="accel-3"}', values: 0+0x90 }
      - { series: 'up{job="kubernetes-pods", instance="10.0.0.4:8080", pod="web"}', values: 1x5 0+0x84 }
      # An exporter's address, which went to another program.
      - { series: 'up{job="kubernetes-pods", instance="10.0.0.5:9000"}', values: 1x80 0+0x9 }
      - { series: 'accel_collector_success{job="kubernetes-pods", instance="10.0.0.5:9000"}', values: 1x5 stale }
    promql_expr_test:
      - expr: group by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - { value: 1, labels: '{alertname="AccelExporterDown", instance="node2"}' }
          - { value: 1, labels: '{alertname="AccelExporterDown", instance="10.0.0.3:21946"}' }

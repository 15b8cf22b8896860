rule_files: [../rules/*.yml]
group_eval_order: [accel-thresholds, accel-hardware, accel-gpu-health, accel-gpu-health-alerts]

tests:
  - name: a GPU must stay down, or keep needing a reset
    interval: 1m
    input_series:
      - { series: 'accel_device_up{device="lost"}', values: 1x4 0+0x15 }
      - { series: 'accel_device_up{device="slow-once"}', values: 1x4 0 1x14 }
      - { series: 'accel_device_up{device="released"}', values: 1x4 stale _ 1x13 }
      - { series: 'accel_device_reset_required{device="waiting"}', values: 0x4 1x15 }
      - { series: 'accel_device_reset_required{device="reset-at-once"}', values: 0x4 1 1 0x13 }
    promql_expr_test:
      - expr: &ever group without (alertstate) (count_over_time(ALERTS{alertstate="firing"}[1d]))
        eval_time: 20m
        exp_samples:
          - { value: 1, labels: '{alertname="AccelGpuLost", severity="critical", device="lost"}' }
          - { value: 1, labels: '{alertname="AccelGpuNeedsReset", severity="warning", device="waiting"}' }

  - name: an Xid counts from its first time, unless a program caused it, and then passes
    interval: 1m
    input_series:
      - { series: 'accel_device_xid_errors_total{device="first", xid="79"}', values: _x50 1x70 }
      - { series: 'accel_device_xid_errors_total{device="again", xid="48"}', values: 1x50 2x70 }
      - { series: 'accel_device_xid_errors_total{device="old", xid="48"}', values: 1x120 }
      - { series: 'accel_device_xid_errors_total{device="missed-scrapes", xid="48"}', values: 1x37 stale _x2 1x80 }
      - { series: 'accel_device_xid_errors_total{device="program", xid="31"}', values: _x50 1+1x70 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 55m
        exp_samples:
          - { value: 1, labels: 'ALERTS{alertname="AccelGpuFatalXid", alertstate="firing", severity="critical", device="first", xid="79"}' }
          - { value: 1, labels: 'ALERTS{alertname="AccelGpuFatalXid", alertstate="firing", severity="critical", device="again", xid="48"}' }
      - { expr: ALERTS, eval_time: 110m, exp_samples: [] }

  - name: memory errors count if they are uncorrectable, or a row could not be replaced
    interval: 1m
    input_series:
      - { series: 'accel_device_ecc_errors_total{device="failing", kind="uncorrectable"}', values: 0x9 2x10 }
      - { series: 'accel_device_ecc_errors_total{device="reset", kind="uncorrectable"}', values: 2x9 0x10 }
      - { series: 'accel_device_ecc_errors_total{device="corrected", kind="correctable"}', values: 0+5x20 }
      - { series: 'accel_device_remapped_rows{device="worn", kind="failure"}', values: 1x20 }
      - { series: 'accel_device_remapped_rows{device="repaired", kind="uncorrectable"}', values: 3x20 }
    promql_expr_test:
      - expr: *ever
        eval_time: 20m
        exp_samples:
          - { value: 1, labels: '{alertname="AccelGpuUncorrectableErrors", severity="critical", device="failing", kind="uncorrectable"}' }
          - { value: 1, labels: '{alertname="AccelGpuUncorrectableErrors", severity="critical", device="worn", kind="failure"}' }

  - name: a link is narrowed unless its GPU idles; under MIG there is no load to go by
    interval: 1m
    input_series:
      - { series: 'accel_device_pcie_width{instance="a", device="narrow"}', values: 8x20 }
      - { series: 'accel_device_pcie_width_max{instance="a", device="narrow"}', values: 16x20 }
      - { series: 'accel_device_utilization_ratio{instance="a", device="narrow", engine="core"}', values: 0.5x20 }
      - { series: 'accel_device_pcie_width{instance="a", device="idle"}', values: 8x20 }
      - { series: 'accel_device_pcie_width_max{instance="a", device="idle"}', values: 16x20 }
      - { series: 'accel_device_utilization_ratio{instance="a", device="idle", engine="core"}', values: 0x20 }
      - { series: 'accel_device_pcie_width{instance="a", device="mig"}', values: 4x20 }
      - { series: 'accel_device_pcie_width_max{instance="a", device="mig"}', values: 16x20 }
      - { series: 'accel_device_pcie_width{instance="a", device="whole"}', values: 16x20 }
      - { series: 'accel_device_pcie_width_max{instance="a", device="whole"}', values: 16x20 }
    promql_expr_test:
      - expr: *ever
        eval_time: 20m
        exp_samples:
          - { value: 1, labels: '{alertname="AccelGpuLinkNarrowed", severity="warning", instance="a", device="narrow"}' }
          - { value: 1, labels: '{alertname="AccelGpuLinkNarrowed", severity="warning", instance="a", device="mig"}' }
      - expr: instance:accel_device_links_narrowed:count
        eval_time: 20m
        exp_samples:
          - { value: 3, labels: 'instance:accel_device_links_narrowed:count{instance="a"}' }

# Run with: promtool test rules prometheus/tests/*.yml
# Each case lists every alert that fires, so it also shows that the others stay quiet.
# Zeros are written 0+0xN, since promtool reads 0xN as a hexadecimal number.
rule_files: [../rules/*.yml]
group_eval_order: [accel-thresholds, accel-hardware, accel-workload, accel-hardware-alerts, accel-workload-alerts, accel-exporter-alerts]

tests:
  - name: each reason raises its own alert, at its own severity
    interval: 1m
    input_series:
      - { series: 'accel_throttled_seconds_total{component="policy7", reason="thermal"}', values: 0+12x20 }
      - { series: 'accel_throttled_seconds_total{component="gpu0", reason="power"}', values: 0+50x20 }
      - { series: 'accel_throttled_seconds_total{component="system", reason="voltage"}', values: 0+0x17 1x2 }
      - { series: 'accel_throttled_seconds_total{component="policy4", reason="cap"}', values: 0+60x20 }
      - { series: 'accel_device_busy_seconds_total{device="gpu0", engine="core"}', values: 0+50x20 }
    promql_expr_test:
      - expr: &firing sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { value: 1, labels: '{alertname="AccelThermalThrottling", severity="warning", component="policy7", reason="thermal"}' }
          - { value: 1, labels: '{alertname="AccelPowerThrottling", severity="warning", component="gpu0", reason="power"}' }
          - { value: 1, labels: '{alertname="AccelUnderVoltage", severity="critical", component="system", reason="voltage"}' }
          - { value: 1, labels: '{alertname="AccelClockCapped", severity="info", component="policy4", reason="cap"}' }

  - name: brief throttles stay quiet
    interval: 1m
    input_series:
      - { series: 'accel_throttled_seconds_total{component="policy7", reason="thermal"}', values: 0+2x20 }
      - { series: 'accel_throttled_seconds_total{component="gpu0", reason="power"}', values: 0+20x20 }
      - { series: 'accel_throttled_seconds_total{component="system", reason="voltage"}', values: 0+0x20 }
      - { series: 'accel_throttled_seconds_total{component="policy4", reason="cap"}', values: 0+0x17 10x2 }
    promql_expr_test:
      - { expr: *firing, eval_time: 20m }
      - &all_four_judged
        expr: count(component_reason:accel_throttled:ratio_rate5m)
        eval_time: 20m
        exp_samples: [{ value: 4 }]

  - name: an idle GPU stays quiet though its driver flags a power limit, but not when it is hot
    interval: 1m
    input_series:
      - { series: 'accel_device_busy_seconds_total{device="gpu0", engine="core"}', values: 0+0x30 }
      - { series: 'accel_device_utilization_ratio{device="gpu1", engine="core"}', values: 0+0x30 }
      - { series: 'accel_throttled_seconds_total{component="gpu0", reason="power"}', values: 0+60x30 }
      - { series: 'accel_throttled_seconds_total{component="gpu1", reason="cap"}', values: 0+60x30 }
      - { series: 'accel_throttled_seconds_total{component="gpu1", reason="thermal"}', values: 0+0x20 0+60x9 }
    promql_expr_test:
      - { expr: *firing, eval_time: 20m }
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - { value: 1, labels: '{alertname="AccelThermalThrottling", severity="warning", component="gpu1", reason="thermal"}' }

  - name: a restart does not bring back old throttles or load
    interval: 1m
    input_series:
      - { series: 'accel_throttled_seconds_total{component="policy7", reason="thermal"}', values: 9000x9 stale _ 0+0x20 }
      - { series: 'accel_throttled_seconds_total{component="gpu0", reason="power"}', values: 9000x9 stale _ 0+0x20 }
      - { series: 'accel_throttled_seconds_total{component="system", reason="voltage"}', values: 9000x9 stale _ 0+0x20 }
      - { series: 'accel_throttled_seconds_total{component="policy4", reason="cap"}', values: 9000x9 stale _ 0+0x20 }
      - { series: 'accel_device_busy_seconds_total{device="gpu0", engine="core"}', values: 9000+30x9 stale _ 0+30x20 }
      - { series: 'up{job="accel-exporter"}', values: 1x9 0 0 1x20 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[1d])', eval_time: 30m }
      - *all_four_judged

  - name: throttling that goes on across a restart keeps firing
    interval: 1m
    input_series:
      - { series: 'accel_throttled_seconds_total{component="policy7", reason="thermal"}', values: 0+60x9 stale 0+60x9 }
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[14m30s])
        eval_time: 20m
        exp_samples:
          - value: 15
            labels: '{alertname="AccelThermalThrottling", alertstate="firing", severity="warning", component="policy7", reason="thermal"}'

  - name: low headroom must last
    interval: 1m
    input_series:
      - { series: 'accel_temperature_headroom_celsius{sensor="hot"}', values: 3x10 }
      - { series: 'accel_temperature_headroom_celsius{sensor="spike"}', values: 30x7 2x2 }
      - { series: 'accel_temperature_headroom_celsius{sensor="cool"}', values: 6x10 }
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - { value: 1, labels: '{alertname="AccelLowThermalHeadroom", severity="warning", sensor="hot"}' }

  - name: saturation shows in a busy counter or a load gauge
    interval: 1m
    input_series:
      - { series: 'accel_device_busy_seconds_total{device="full"}', values: 0+59x30 }
      - { series: 'accel_device_utilization_ratio{device="full"}', values: 1x30 }
      - { series: 'accel_device_utilization_ratio{device="gauge"}', values: 0.99x30 }
      - { series: 'accel_device_busy_seconds_total{device="busy"}', values: 0+54x30 }
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - { value: 1, labels: '{alertname="AccelDeviceSaturated", severity="info", device="full"}' }
          - { value: 1, labels: '{alertname="AccelDeviceSaturated", severity="info", device="gauge"}' }

  - name: a TI core is too slow or has crashed
    interval: 1m
    input_series:
      - { series: 'accel_ti_headroom_ratio{device="c7x_1"}', values: -0.2x10 }
      - { series: 'accel_ti_headroom_ratio{device="c7x_2"}', values: 0.1x10 }
      - { series: 'accel_ti_remoteproc_state{device="mcu2_0", state="crashed"}', values: 1x10 }
      - { series: 'accel_ti_remoteproc_state{device="c7x_1", state="crashed"}', values: 0+0x10 }
      - { series: 'accel_ti_remoteproc_state{device="c7x_1", state="running"}', values: 1x10 }
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - { value: 1, labels: '{alertname="AccelTiFrameRateOutOfReach", severity="warning", device="c7x_1"}' }
          - { value: 1, labels: '{alertname="AccelTiCoreCrashed", severity="critical", device="mcu2_0", state="crashed"}' }

  - name: the fleet's figure for a host is that of its most throttled part
    interval: 1m
    input_series:
      - { series: 'accel_throttled_seconds_total{instance="a", component="policy0", reason="cap"}', values: 0+15x10 }
      - { series: 'accel_throttled_seconds_total{instance="a", component="policy7", reason="thermal"}', values: 0+30x10 }
      - { series: 'accel_throttled_seconds_total{instance="b", component="policy7", reason="thermal"}', values: 0+0x10 }
    promql_expr_test:
      - expr: 1 * instance:accel_throttled:ratio_rate5m
        eval_time: 10m
        exp_samples:
          - { value: 0.5, labels: '{instance="a"}' }
          - { value: 0, labels: '{instance="b"}' }

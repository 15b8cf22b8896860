rule_files: [../rules/*.yml]
group_eval_order: [accel-thresholds, accel-hardware, accel-workload, accel-hardware-alerts, accel-workload-alerts, accel-exporter-alerts]

tests:
  - name: a kernel regresses, unlike one that is launched more, restarted, new, idle or negligible
    interval: 1m
    input_series:
      - { series: 'accel_kernel_duration_seconds_sum{kernel="slower"}', values: 0+6x60 372+12x19 }
      - { series: 'accel_kernel_duration_seconds_count{kernel="slower"}', values: 0+600x80 }
      - { series: 'accel_kernel_duration_seconds_sum{kernel="more"}', values: 0+6x60 372+12x19 }
      - { series: 'accel_kernel_duration_seconds_count{kernel="more"}', values: 0+600x60 37200+1200x19 }
      - { series: 'accel_kernel_duration_seconds_sum{kernel="restarted"}', values: 0+6x60 stale 0+6x18 }
      - { series: 'accel_kernel_duration_seconds_count{kernel="restarted"}', values: 0+600x60 stale 0+600x18 }
      - { series: 'accel_kernel_duration_seconds_sum{kernel="new"}', values: _x60 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{kernel="new"}', values: _x60 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{kernel="idle"}', values: 0+6x60 360x19 }
      - { series: 'accel_kernel_duration_seconds_count{kernel="idle"}', values: 0+600x60 36000x19 }
      - { series: 'accel_kernel_duration_seconds_sum{kernel="negligible"}', values: 0+0.01x60 0.7+0.1x19 }
      - { series: 'accel_kernel_duration_seconds_count{kernel="negligible"}', values: 0+600x80 }
    promql_expr_test:
      - expr: &ever group without (alertstate) (count_over_time(ALERTS{alertstate="firing"}[1d]))
        eval_time: 80m
        exp_samples:
          - { value: 1, labels: '{alertname="AccelKernelLatencyRegression", severity="warning", kernel="slower"}' }

  - name: a throttle alerts on frames only when it costs time
    interval: 1m
    input_series:
      # 65 ms, then 150 ms under a cap.
      - { series: 'accel_frame_duration_seconds_sum{app="camera", throttle="none"}', values: 0+60x10 600x19 }
      - { series: 'accel_frame_duration_seconds_count{app="camera", throttle="none"}', values: 0+923x10 9230x19 }
      - { series: 'accel_frame_duration_seconds_sum{app="camera", throttle="cap"}', values: _x10 0+60x20 }
      - { series: 'accel_frame_duration_seconds_count{app="camera", throttle="cap"}', values: _x10 0+400x20 }
      # 5 % slower under a power limit, with a restart on the way.
      - { series: 'accel_frame_duration_seconds_sum{app="copy", throttle="none"}', values: 0+60x10 600x3 stale }
      - { series: 'accel_frame_duration_seconds_count{app="copy", throttle="none"}', values: 0+1000x10 10000x3 stale }
      - { series: 'accel_frame_duration_seconds_sum{app="copy", throttle="power"}', values: _x10 0+60x4 stale 0+60x14 }
      - { series: 'accel_frame_duration_seconds_count{app="copy", throttle="power"}', values: _x10 0+950x4 stale 0+950x14 }
    promql_expr_test:
      - expr: *ever
        eval_time: 30m
        exp_samples:
          - { value: 1, labels: '{alertname="AccelFramesSlowerWhileThrottled", severity="warning", app="camera", throttle="cap"}' }

  - name: the default budget holds for programs that once met it, and a named budget always
    interval: 1m
    input_series:
      - { series: 'accel_frame_duration_seconds_bucket{app="camera", le="0.07"}', values: 0+900x10 9000x19 }
      - { series: 'accel_frame_duration_seconds_bucket{app="camera", le="0.16"}', values: 0+900x30 }
      - { series: 'accel_frame_duration_seconds_bucket{app="camera", le="+Inf"}', values: 0+900x30 }
      - { series: 'accel_frame_duration_seconds_bucket{app="lenient", le="0.07"}', values: 0+900x10 9000x19 }
      - { series: 'accel_frame_duration_seconds_bucket{app="lenient", le="0.16"}', values: 0+900x30 }
      - { series: 'accel_frame_duration_seconds_bucket{app="lenient", le="+Inf"}', values: 0+900x30 }
      - { series: 'threshold:accel_frame_budget:seconds{app="lenient"}', values: 0.2x30 }
      - { series: 'accel_frame_duration_seconds_bucket{app="game", le="0.03"}', values: 0+900x30 }
      - { series: 'accel_frame_duration_seconds_bucket{app="game", le="+Inf"}', values: 0+900x30 }
      - { series: 'threshold:accel_frame_budget:seconds{app="game"}', values: 0.0167x30 }
      - { series: 'accel_frame_duration_seconds_bucket{app="batch", le="2"}', values: 0+30x30 }
      - { series: 'accel_frame_duration_seconds_bucket{app="batch", le="+Inf"}', values: 0+30x30 }
      - { series: 'accel_frame_duration_seconds_bucket{app="restarted", le="0.07"}', values: 0+900x10 stale 0+900x5 4500x12 }
      - { series: 'accel_frame_duration_seconds_bucket{app="restarted", le="+Inf"}', values: 0+900x10 stale 0+900x5 4500x12 }
    promql_expr_test:
      - expr: *ever
        eval_time: 30m
        exp_samples:
          - { value: 1, labels: '{alertname="AccelFrameBudgetMissed", severity="warning", app="camera"}' }
          - { value: 1, labels: '{alertname="AccelFrameBudgetMissed", severity="warning", app="game"}' }

# The alerts that have a baseline, where pods come and go.
rule_files: [../rules/*.yml]
group_eval_order: [accel-thresholds, accel-hardware, accel-workload, accel-hardware-alerts, accel-workload-alerts, accel-exporter-alerts]

tests:
  - name: a kernel keeps its baseline across a redeploy, on the same model of device
    interval: 1m
    input_series:
      - { series: 'accel_device_info{instance="gone", device="gpu", model="H100"}', values: 1x80 stale }
      - { series: 'accel_device_info{instance="same", device="gpu", model="H100"}', values: 1x130 }
      - { series: 'accel_device_info{instance="weak", device="gpu", model="T4"}', values: 1x130 }
      - { series: 'accel_kernel_duration_seconds_sum{pod="old", instance="gone", namespace="ml", app="train.py", device="gpu", kernel="gemm"}', values: 0+6x80 stale }
      - { series: 'accel_kernel_duration_seconds_count{pod="old", instance="gone", namespace="ml", app="train.py", device="gpu", kernel="gemm"}', values: 0+600x80 stale }
      - { series: 'accel_kernel_duration_seconds_sum{pod="slower", instance="same", namespace="ml", app="train.py", device="gpu", kernel="gemm"}', values: _x80 0+12x50 }
      - { series: 'accel_kernel_duration_seconds_count{pod="slower", instance="same", namespace="ml", app="train.py", device="gpu", kernel="gemm"}', values: _x80 0+600x50 }
      - { series: 'accel_kernel_duration_seconds_sum{pod="as-before", instance="same", namespace="ml", app="train.py", device="gpu", kernel="gemm"}', values: _x80 0+6x50 }
      - { series: 'accel_kernel_duration_seconds_count{pod="as-before", instance="same", namespace="ml", app="train.py", device="gpu", kernel="gemm"}', values: _x80 0+600x50 }
      - { series: 'accel_kernel_duration_seconds_sum{pod="on-a-t4", instance="weak", namespace="ml", app="train.py", device="gpu", kernel="gemm"}', values: _x80 0+30x50 }
      - { series: 'accel_kernel_duration_seconds_count{pod="on-a-t4", instance="weak", namespace="ml", app="train.py", device="gpu", kernel="gemm"}', values: _x80 0+600x50 }
      - { series: 'accel_kernel_duration_seconds_sum{pod="elsewhere", instance="same", namespace="web", app="train.py", device="gpu", kernel="gemm"}', values: _x80 0+12x50 }
      - { series: 'accel_kernel_duration_seconds_count{pod="elsewhere", instance="same", namespace="web", app="train.py", device="gpu", kernel="gemm"}', values: _x80 0+600x50 }
    promql_expr_test:
      - expr: &ever group by (alertname, pod, container, hpc_job) (count_over_time(ALERTS{alertstate="firing"}[1d]))
        eval_time: 130m
        exp_samples:
          - { value: 1, labels: '{alertname="AccelKernelLatencyRegression", pod="slower"}' }
    # It goes on after the new pod has a baseline of its own.
    alert_rule_test:
      - eval_time: 130m
        alertname: AccelKernelLatencyRegression
        exp_alerts:
          - exp_labels: { severity: warning, pod: slower, instance: same, namespace: ml, app: train.py, device: gpu, kernel: gemm }
            exp_annotations:
              summary: Kernel gemm of train.py in ml/slower on same got slower
              description: On gpu it takes 2.0 times as long as in the hour before.
              runbook: docs/alerts.md#accelkernellatencyregression
              report: http://same:21946/report?app=train.py&namespace=ml&pod=slower
              incidents: http://same:21946/incidents?app=train.py&namespace=ml&pod=slower

  - name: a container that is made anew inherits too, but not a neighbour, another Slurm job or another host's process
    interval: 1m
    input_series:
      - { series: 'accel_kernel_duration_seconds_sum{app="a", container="0123456789ab"}', values: 0+6x80 stale }
      - { series: 'accel_kernel_duration_seconds_count{app="a", container="0123456789ab"}', values: 0+600x80 stale }
      - { series: 'accel_kernel_duration_seconds_sum{app="a", container="ba9876543210"}', values: _x80 0+12x50 }
      - { series: 'accel_kernel_duration_seconds_count{app="a", container="ba9876543210"}', values: _x80 0+600x50 }
      # The fast one stops, and the slow one goes on as ever.
      - { series: 'accel_kernel_duration_seconds_sum{app="b", pod="small"}', values: 0+6x80 stale }
      - { series: 'accel_kernel_duration_seconds_count{app="b", pod="small"}', values: 0+600x80 stale }
      - { series: 'accel_kernel_duration_seconds_sum{app="b", pod="large"}', values: 0+30x130 }
      - { series: 'accel_kernel_duration_seconds_count{app="b", pod="large"}', values: 0+600x130 }
      # The fast one goes on, and a slow one starts.
      - { series: 'accel_kernel_duration_seconds_sum{app="c", pod="small"}', values: 0+6x130 }
      - { series: 'accel_kernel_duration_seconds_count{app="c", pod="small"}', values: 0+600x130 }
      - { series: 'accel_kernel_duration_seconds_sum{app="c", pod="large"}', values: _x80 0+30x50 }
      - { series: 'accel_kernel_duration_seconds_count{app="c", pod="large"}', values: _x80 0+600x50 }
      # Both are redeployed.
      - { series: 'accel_kernel_duration_seconds_sum{app="d", pod="small-1"}', values: 0+6x80 stale }
      - { series: 'accel_kernel_duration_seconds_count{app="d", pod="small-1"}', values: 0+600x80 stale }
      - { series: 'accel_kernel_duration_seconds_sum{app="d", pod="large-1"}', values: 0+30x80 stale }
      - { series: 'accel_kernel_duration_seconds_count{app="d", pod="large-1"}', values: 0+600x80 stale }
      - { series: 'accel_kernel_duration_seconds_sum{app="d", pod="large-2"}', values: _x80 0+30x50 }
      - { series: 'accel_kernel_duration_seconds_count{app="d", pod="large-2"}', values: _x80 0+600x50 }
      - { series: 'accel_kernel_duration_seconds_sum{app="e", hpc_job="41"}', values: 0+6x80 stale }
      - { series: 'accel_kernel_duration_seconds_count{app="e", hpc_job="41"}', values: 0+600x80 stale }
      - { series: 'accel_kernel_duration_seconds_sum{app="e", hpc_job="42"}', values: _x80 0+30x50 }
      - { series: 'accel_kernel_duration_seconds_count{app="e", hpc_job="42"}', values: _x80 0+600x50 }
      - { series: 'accel_kernel_duration_seconds_sum{app="f", instance="fast"}', values: 0+6x80 stale }
      - { series: 'accel_kernel_duration_seconds_count{app="f", instance="fast"}', values: 0+600x80 stale }
      - { series: 'accel_kernel_duration_seconds_sum{app="f", instance="slow"}', values: _x80 0+30x50 }
      - { series: 'accel_kernel_duration_seconds_count{app="f", instance="slow"}', values: _x80 0+600x50 }
    promql_expr_test:
      - expr: *ever
        eval_time: 130m
        exp_samples:
          - { value: 1, labels: '{alertname="AccelKernelLatencyRegression", container="ba9876543210"}' }

  - name: a pod that is throttled from its start is compared with the one that it replaced
    interval: 1m
    input_series:
      - { series: 'accel_frame_duration_seconds_sum{app="x", pod="old", throttle="none"}', values: 0+60x10 stale }
      - { series: 'accel_frame_duration_seconds_count{app="x", pod="old", throttle="none"}', values: 0+1000x10 stale }
      - { series: 'accel_frame_duration_seconds_sum{app="x", pod="limited", throttle="quota"}', values: _x10 0+60x30 }
      - { series: 'accel_frame_duration_seconds_count{app="x", pod="limited", throttle="quota"}', values: _x10 0+400x30 }
      # This one is as slow when it is free, so the throttle is not why.
      - { series: 'accel_frame_duration_seconds_sum{app="x", pod="heavier", throttle="none"}', values: _x10 0+30x30 }
      - { series: 'accel_frame_duration_seconds_count{app="x", pod="heavier", throttle="none"}', values: _x10 0+200x30 }
      - { series: 'accel_frame_duration_seconds_sum{app="x", pod="heavier", throttle="power"}', values: _x10 0+30x30 }
      - { series: 'accel_frame_duration_seconds_count{app="x", pod="heavier", throttle="power"}', values: _x10 0+200x30 }
    promql_expr_test:
      - expr: *ever
        eval_time: 40m
        exp_samples:
          - { value: 1, labels: '{alertname="AccelFramesSlowerWhileThrottled", pod="limited"}' }

  - name: the default budget still holds for a program whose last pod met it
    interval: 1m
    input_series:
      - { series: 'accel_frame_duration_seconds_bucket{app="x", namespace="web", pod="old", le="0.07"}', values: 0+900x10 stale }
      - { series: 'accel_frame_duration_seconds_bucket{app="x", namespace="web", pod="old", le="+Inf"}', values: 0+900x10 stale }
      - { series: 'accel_frame_duration_seconds_bucket{app="x", namespace="web", pod="new", le="0.4"}', values: _x10 0+900x30 }
      - { series: 'accel_frame_duration_seconds_bucket{app="x", namespace="web", pod="new", le="+Inf"}', values: _x10 0+900x30 }
      - { series: 'accel_frame_duration_seconds_bucket{app="x", namespace="batch", pod="never-met", le="0.4"}', values: _x10 0+900x30 }
      - { series: 'accel_frame_duration_seconds_bucket{app="x", namespace="batch", pod="never-met", le="+Inf"}', values: _x10 0+900x30 }
    promql_expr_test:
      - expr: *ever
        eval_time: 40m
        exp_samples:
          - { value: 1, labels: '{alertname="AccelFrameBudgetMissed", pod="new"}' }

  - name: a host's slowdown is that of its worst pod
    interval: 1m
    input_series:
      - { series: 'accel_slowdown_seconds{instance="a", app="x", namespace="ml", pod="p", container="c", cause="quota"}', values: 0.25x2 }
      - { series: 'accel_slowdown_seconds{instance="a", app="x", namespace="ml", pod="q", container="c", cause="quota"}', values: 0.5x2 }
      - { series: 'accel_slowdown_seconds{instance="a", app="x", hpc_job="7", cause="power"}', values: 0.125x2 }
    promql_expr_test:
      - expr: 1 * instance:accel_throttle_slowdown_seconds:max
        eval_time: 2m
        exp_samples: [{ value: 0.5, labels: '{instance="a"}' }]

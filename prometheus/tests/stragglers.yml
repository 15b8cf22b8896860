# Unless a case says otherwise, a healthy rank makes 600 launches a minute, of 50 ms each.
rule_files: [../rules/*.yml]
group_eval_order: [accel-thresholds, accel-hardware, accel-workload, accel-hardware-alerts, accel-workload-alerts, accel-exporter-alerts]

tests:
  - name: the rank with slow kernels is found, though every rank spends as long on its GPU
    interval: 1m
    input_series:
      - { series: 'accel_kernel_duration_seconds_sum{namespace="ml", app="train.py", pod="w0", instance="n0", device="gpu", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{namespace="ml", app="train.py", pod="w0", instance="n0", device="gpu", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{namespace="ml", app="train.py", pod="w0", instance="n0", device="gpu", kernel="ncclDevKernel_AllReduce_Sum_bf16_RING_LL"}', values: 0+18x20 }
      - { series: 'accel_kernel_duration_seconds_count{namespace="ml", app="train.py", pod="w0", instance="n0", device="gpu", kernel="ncclDevKernel_AllReduce_Sum_bf16_RING_LL"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{namespace="ml", app="train.py", pod="w1", instance="n1", device="gpu", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{namespace="ml", app="train.py", pod="w1", instance="n1", device="gpu", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{namespace="ml", app="train.py", pod="w1", instance="n1", device="gpu", kernel="ncclDevKernel_AllReduce_Sum_bf16_RING_LL"}', values: 0+18x20 }
      - { series: 'accel_kernel_duration_seconds_count{namespace="ml", app="train.py", pod="w1", instance="n1", device="gpu", kernel="ncclDevKernel_AllReduce_Sum_bf16_RING_LL"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{namespace="ml", app="train.py", pod="w2", instance="n2", device="gpu", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{namespace="ml", app="train.py", pod="w2", instance="n2", device="gpu", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{namespace="ml", app="train.py", pod="w2", instance="n2", device="gpu", kernel="ncclDevKernel_AllReduce_Sum_bf16_RING_LL"}', values: 0+18x20 }
      - { series: 'accel_kernel_duration_seconds_count{namespace="ml", app="train.py", pod="w2", instance="n2", device="gpu", kernel="ncclDevKernel_AllReduce_Sum_bf16_RING_LL"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{namespace="ml", app="train.py", pod="w3", instance="n3", device="gpu", kernel="gemm"}', values: 0+45x20 }
      - { series: 'accel_kernel_duration_seconds_count{namespace="ml", app="train.py", pod="w3", instance="n3", device="gpu", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{namespace="ml", app="train.py", pod="w3", instance="n3", device="gpu", kernel="ncclDevKernel_AllReduce_Sum_bf16_RING_LL"}', values: 0+3x20 }
      - { series: 'accel_kernel_duration_seconds_count{namespace="ml", app="train.py", pod="w3", instance="n3", device="gpu", kernel="ncclDevKernel_AllReduce_Sum_bf16_RING_LL"}', values: 0+600x20 }
    promql_expr_test:
      - { expr: 'ALERTS', eval_time: 10m }
    alert_rule_test:
      - eval_time: 20m
        alertname: AccelStraggler
        exp_alerts:
          - exp_labels: { severity: warning, namespace: ml, app: train.py, pod: w3, instance: n3, device: gpu, cause: unexplained }
            exp_annotations:
              summary: train.py in ml/w3 on n3 is slower than its peers
              description: "Its kernels on gpu take 1.50 times as long as theirs. Cause: unexplained."
              runbook: docs/alerts.md#accelstraggler
              report: http://n3:21946/report?app=train.py&namespace=ml&pod=w3
              incidents: http://n3:21946/incidents?app=train.py&namespace=ml&pod=w3

  - name: a host's GPUs are peers with no workload labels, and the links then name the app alone
    interval: 1m
    input_series:
      - { series: 'accel_kernel_duration_seconds_sum{device="ok0", app="a&b", instance="host:9000", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="ok0", app="a&b", instance="host:9000", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="ok1", app="a&b", instance="host:9000", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="ok1", app="a&b", instance="host:9000", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="ok2", app="a&b", instance="host:9000", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="ok2", app="a&b", instance="host:9000", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{app="a&b", instance="host:9000", device="slow", kernel="gemm"}', values: 0+45x20 }
      - { series: 'accel_kernel_duration_seconds_count{app="a&b", instance="host:9000", device="slow", kernel="gemm"}', values: 0+600x20 }
    alert_rule_test:
      - eval_time: 20m
        alertname: AccelStraggler
        exp_alerts:
          - exp_labels: { severity: warning, app: a&b, instance: "host:9000", device: slow, cause: unexplained }
            exp_annotations:
              summary: a&b on host:9000 is slower than its peers
              description: "Its kernels on slow take 1.50 times as long as theirs. Cause: unexplained."
              runbook: docs/alerts.md#accelstraggler
              report: http://host:9000/report?app=a%26b
              incidents: http://host:9000/incidents?app=a%26b

  - name: none of these is a straggler
    interval: 1m
    input_series:
      - { series: 'accel_kernel_duration_seconds_sum{device="ok0", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="ok0", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="ok1", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="ok1", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="ok2", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="ok2", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="other-namespace", namespace="b", kernel="gemm"}', values: 0+45x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="other-namespace", namespace="b", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="other-app", app="b", kernel="gemm"}', values: 0+45x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="other-app", app="b", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="other-job", hpc_job="2", kernel="gemm"}', values: 0+45x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="other-job", hpc_job="2", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="other-model", kernel="gemm"}', values: 0+45x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="other-model", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_device_info{device="other-model", model="T4"}', values: 1x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="more-launches", kernel="gemm"}', values: 0+45x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="more-launches", kernel="gemm"}', values: 0+900x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="own-kernel", kernel="loss"}', values: 0+45x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="own-kernel", kernel="loss"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="within-the-spread", kernel="gemm"}', values: 0+33x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="within-the-spread", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="nearly-idle", kernel="gemm"}', values: 0+0.1x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="nearly-idle", kernel="gemm"}', values: 0+1x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="briefly", kernel="gemm"}', values: 0+30x10 350+50x2 480+30x6 }
      - { series: 'accel_kernel_duration_seconds_count{device="briefly", kernel="gemm"}', values: 0+600x20 }
      # One rank waits longer than the others in its collectives.
      - { series: 'accel_kernel_duration_seconds_sum{device="ok0", kernel="ncclKernel_SendRecv"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="ok0", kernel="ncclKernel_SendRecv"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="ok1", kernel="ncclKernel_SendRecv"}', values: 0+1x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="ok1", kernel="ncclKernel_SendRecv"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="ok2", kernel="ncclKernel_SendRecv"}', values: 0+1x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="ok2", kernel="ncclKernel_SendRecv"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="ok3", kernel="ncclKernel_SendRecv"}', values: 0+1x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="ok3", kernel="ncclKernel_SendRecv"}', values: 0+600x20 }
      # Only two peers are faster.
      - { series: 'accel_kernel_duration_seconds_sum{device="gpu0", app="halves", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="gpu0", app="halves", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="gpu1", app="halves", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="gpu1", app="halves", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="gpu2", app="halves", kernel="gemm"}', values: 0+55x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="gpu2", app="halves", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="gpu3", app="halves", kernel="gemm"}', values: 0+55x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="gpu3", app="halves", kernel="gemm"}', values: 0+600x20 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS[1d])', eval_time: 20m }
      - expr: count(rank:accel_kernel_duration_against_peers:factor)
        eval_time: 20m
        exp_samples: [{ value: 10 }]

  - name: each straggler has its cause, and a power limit that costs no clock is none
    interval: 1m
    input_series:
      - { series: 'accel_kernel_duration_seconds_sum{device="ok0", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="ok0", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="ok1", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="ok1", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="ok2", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="ok2", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="ok3", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="ok3", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="ok4", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="ok4", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="ok5", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="ok5", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="ok6", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="ok6", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="hot", pod="hot", kernel="gemm"}', values: 0+45x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="hot", pod="hot", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="starved", pod="starved", kernel="gemm"}', values: 0+45x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="starved", pod="starved", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="shared", pod="shared", kernel="gemm"}', values: 0+45x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="shared", pod="shared", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="low-clock", pod="low-clock", kernel="gemm"}', values: 0+45x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="low-clock", pod="low-clock", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="larger-input", pod="larger-input", kernel="gemm"}', values: 0+45x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="larger-input", pod="larger-input", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="at-the-limit", pod="at-the-limit", kernel="gemm"}', values: 0+45x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="at-the-limit", pod="at-the-limit", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_device_frequency_hertz{device="ok0", clock="core"}', values: 1980x20 }
      - { series: 'accel_device_frequency_hertz{device="ok1", clock="core"}', values: 1980x20 }
      - { series: 'accel_device_frequency_hertz{device="at-the-limit", clock="core"}', values: 1980x20 }
      - { series: 'accel_device_frequency_hertz{device="starved", clock="core"}', values: 1300x20 }
      - { series: 'accel_device_frequency_hertz{device="low-clock", clock="core"}', values: 1300x20 }
      - { series: 'accel_throttled_seconds_total{component="hot", reason="thermal"}', values: 0+30x20 }
      - { series: 'accel_throttled_seconds_total{component="hot", reason="power"}', values: 0+60x20 }
      - { series: 'accel_throttled_seconds_total{component="starved", reason="power"}', values: 0+60x20 }
      - { series: 'accel_throttled_seconds_total{component="at-the-limit", reason="power"}', values: 0+60x20 }
      - { series: 'accel_device_app_busy_seconds_total{device="shared", pod="shared", engine="core"}', values: 0+35x20 }
      - { series: 'accel_device_app_busy_seconds_total{device="shared", pod="rival", engine="core"}', values: 0+25x20 }
      - { series: 'accel_device_app_busy_seconds_total{device="larger-input", pod="larger-input", engine="core"}', values: 0+45x20 }
      - { series: 'accel_device_app_busy_seconds_total{device="larger-input", pod="larger-input", engine="copy"}', values: 0+20x20 }
      - { series: 'accel_slowdown_seconds{pod="larger-input", cause="more_work"}', values: 0.05x20 }
      - { series: 'accel_slowdown_seconds{pod="larger-input", cause="kernel_work"}', values: 0.01x20 }
      - { series: 'accel_slowdown_seconds{pod="at-the-limit", cause="communication"}', values: 0.05x20 }
    promql_expr_test:
      - expr: &stragglers count by (device, cause) (ALERTS{alertname="AccelStraggler", alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { value: 1, labels: '{device="hot", cause="thermal"}' }
          - { value: 1, labels: '{device="starved", cause="power"}' }
          - { value: 1, labels: '{device="shared", cause="device_contention"}' }
          - { value: 1, labels: '{device="low-clock", cause="governor"}' }
          - { value: 1, labels: '{device="larger-input", cause="more_work"}' }
          - { value: 1, labels: '{device="at-the-limit", cause="unexplained"}' }

  - name: a change of cause does not start the wait again
    interval: 1m
    input_series:
      - { series: 'accel_kernel_duration_seconds_sum{device="ok0", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="ok0", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="ok1", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="ok1", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="ok2", kernel="gemm"}', values: 0+30x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="ok2", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_kernel_duration_seconds_sum{device="slow", kernel="gemm"}', values: 0+45x20 }
      - { series: 'accel_kernel_duration_seconds_count{device="slow", kernel="gemm"}', values: 0+600x20 }
      - { series: 'accel_throttled_seconds_total{component="slow", reason="thermal"}', values: 0+0x17 60+60x2 }
    promql_expr_test:
      - expr: *stragglers
        eval_time: 20m
        exp_samples:
          - { value: 1, labels: '{device="slow", cause="thermal"}' }

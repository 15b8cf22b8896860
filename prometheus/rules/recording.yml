# The alerts and the Fleet dashboard read these series.
groups:
  - name: accel-hardware
    rules:
      - record: device_engine:accel_device_busy:ratio_rate5m
        expr: rate(accel_device_busy_seconds_total[5m]) or avg_over_time(accel_device_utilization_ratio[5m])

      # Some drivers raise their power flag on a device that has nothing to do.
      - record: component_reason:accel_throttled:ratio_rate5m
        expr: |
          rate(accel_throttled_seconds_total[5m])
          unless (
            accel_throttled_seconds_total{reason=~"power|cap"}
            and on (job, instance, component) label_replace(
              max by (job, instance, device) (device_engine:accel_device_busy:ratio_rate5m)
                < scalar(threshold:accel_device_idle:ratio),
              "component", "$1", "device", "(.*)"
            )
          )

      # Only while it is over 1 %, so that a large fleet's quiet hosts cost a graph nothing.
      - record: instance_reason:accel_throttled:ratio_rate5m
        expr: max without (component) (component_reason:accel_throttled:ratio_rate5m) > 0.01
      - record: instance:accel_throttled:ratio_rate5m
        expr: max without (component, reason) (component_reason:accel_throttled:ratio_rate5m)
      - record: instance:accel_device_busy:max_ratio_rate5m
        expr: max without (device, engine) (device_engine:accel_device_busy:ratio_rate5m)
      - record: instance:accel_temperature_headroom_celsius:min
        expr: min without (sensor, name) (accel_temperature_headroom_celsius)
      - record: instance:accel_sources_failing:count
        expr: |
          sum without (collector) (1 - accel_collector_success)
          or 0 * max without (version, os, arch) (accel_exporter_build_info)
      - record: job:accel_exporters:count
        expr: count by (job) (instance:accel_sources_failing:count unless on (job, instance) accel_simulated == 1)
      - record: instance:accel_throttle_slowdown_seconds:max
        expr: |
          max without (app, namespace, pod, container, hpc_job) (
            sum without (cause) (accel_slowdown_seconds{cause=~"thermal|power|voltage|quota|cap"})
          )

  - name: accel-gpu-health
    rules:
      - record: instance:accel_devices_down:count
        expr: sum without (device) (1 - accel_device_up)
      - record: instance:accel_devices_to_reset:count
        expr: sum without (device) (accel_device_reset_required)
      - record: instance:accel_devices_with_memory_errors:count
        expr: sum without (device, kind) (accel_device_ecc_errors_total{kind="uncorrectable"} > bool 0)
      - record: instance:accel_device_links_narrowed:count
        expr: sum without (device) (accel_device_pcie_width < bool accel_device_pcie_width_max)
      # A GPU that is down, or has no ECC, lacks some of these.
      - record: instance:accel_device_faults:count
        expr: |
          instance:accel_devices_down:count
          + (instance:accel_devices_to_reset:count or 0 * instance:accel_devices_down:count)
          + (instance:accel_devices_with_memory_errors:count or 0 * instance:accel_devices_down:count)
          + (instance:accel_device_links_narrowed:count or 0 * instance:accel_devices_down:count)

  # One group, since each rule reads those before it. They are many series with hours of history, hence the interval.
  - name: accel-workload
    interval: 1m
    rules:
      # The targets that are real exporters, whatever their job is called. One that is down stays listed.
      - record: instance:accel_exporter:known
        expr: |
          group by (job, instance) (
            (instance:accel_sources_failing:count unless on (job, instance) accel_simulated == 1)
            or (up == 0 and on (job, instance) last_over_time(instance:accel_exporter:known[1h]))
          )

      - record: app_throttle:accel_frame_duration_seconds_sum:rate5m
        expr: rate(accel_frame_duration_seconds_sum[5m])
      - record: app_throttle:accel_frame_duration_seconds_count:rate5m
        expr: rate(accel_frame_duration_seconds_count[5m])
      - record: app_throttle:accel_frame_duration_seconds:mean_rate5m
        expr: app_throttle:accel_frame_duration_seconds_sum:rate5m / (app_throttle:accel_frame_duration_seconds_count:rate5m > 0)
      - record: app:accel_frame_duration_seconds:unthrottled_mean6h
        expr: |
          sum_over_time(app_throttle:accel_frame_duration_seconds_sum:rate5m{throttle="none"}[6h])
            / ignoring (throttle) (sum_over_time(app_throttle:accel_frame_duration_seconds_count:rate5m{throttle="none"}[6h]) > 0)
      - record: app:accel_frame_duration_seconds:p90_rate5m
        expr: histogram_quantile(0.9, sum without (throttle) (rate(accel_frame_duration_seconds_bucket[5m]))) >= 0
      - record: app:accel_frame_duration_seconds:best_p90_6h
        expr: min_over_time(app:accel_frame_duration_seconds:p90_rate5m[6h])

      - record: kernel:accel_kernel_duration_seconds_sum:rate5m
        expr: rate(accel_kernel_duration_seconds_sum[5m])
      - record: kernel:accel_kernel_duration_seconds_count:rate5m
        expr: rate(accel_kernel_duration_seconds_count[5m])
      - record: kernel:accel_kernel_duration_seconds:mean1h_offset15m
        expr: |
          sum_over_time(kernel:accel_kernel_duration_seconds_sum:rate5m[1h] offset 15m)
            / (sum_over_time(kernel:accel_kernel_duration_seconds_count:rate5m[1h] offset 15m) > 0)
      # Each device once, with its model if that is known. It stays while it has a baseline, though its host has gone.
      - record: device:accel_device_model:info
        expr: |
          topk by (job, instance, device) (1,
            group by (job, instance, device, model) (accel_device_info)
            or on (job, instance, device) (
              device:accel_device_model:info and on (job, instance, device) kernel:accel_kernel_duration_seconds:mean1h_offset15m
            )
            or on (job, instance, device) group by (job, instance, device) (kernel:accel_kernel_duration_seconds_count:rate5m)
          )
      - record: kernel_model:accel_kernel_duration_seconds:mean_rate5m
        expr: |
          kernel:accel_kernel_duration_seconds_sum:rate5m / (kernel:accel_kernel_duration_seconds_count:rate5m > 0)
            * on (job, instance, device) group_left (model) device:accel_device_model:info

      # A redeploy renames a pod or container, and may move it. These are the baselines of those that have stopped.
      - record: stopped:accel_frame_duration_seconds:unthrottled_mean6h
        expr: |
          max by (job, namespace, app, hpc_job) (
            app:accel_frame_duration_seconds:unthrottled_mean6h
            unless app:accel_frame_duration_seconds:unthrottled_mean6h{pod="", container=""}
            unless ignoring (throttle) app_throttle:accel_frame_duration_seconds:mean_rate5m
          )
      - record: stopped:accel_frame_duration_seconds:best_p90_6h
        expr: |
          min by (job, namespace, app, hpc_job) (
            app:accel_frame_duration_seconds:best_p90_6h
            unless app:accel_frame_duration_seconds:best_p90_6h{pod="", container=""}
            unless app:accel_frame_duration_seconds:p90_rate5m
          )
      - record: stopped_kernel:accel_kernel_duration_seconds:mean1h_offset15m
        expr: |
          max by (job, namespace, app, hpc_job, model, kernel) (
            (
              kernel:accel_kernel_duration_seconds:mean1h_offset15m
              unless kernel:accel_kernel_duration_seconds:mean1h_offset15m{pod="", container=""}
              unless kernel:accel_kernel_duration_seconds_count:rate5m > 0
            ) * on (job, instance, device) group_left (model) device:accel_device_model:info
          )

      # A rank is one program on one device. Its peers have the same job, namespace, app, hpc_job and model.
      # Communication is left out, since the slow rank waits least in it, and so is (other), which may hold some.
      - record: peers_kernel:accel_kernel_duration_seconds:median_rate5m
        expr: |
          quantile by (job, namespace, app, hpc_job, model, kernel) (0.5,
            kernel_model:accel_kernel_duration_seconds:mean_rate5m{
              kernel!="(other)",
              kernel!~"(?i).*([nr]ccl|msccl|nvshmem|cross_device_reduce|all_?(reduce|gather|to_?all)|reduce_?scatter).*"
            }
          ) > 0
          and count by (job, namespace, app, hpc_job, model, kernel) (kernel_model:accel_kernel_duration_seconds:mean_rate5m)
            > scalar(threshold:accel_straggler_peers:count)
      # The time of a rank's kernels, against what the same launches would take at the peers' median.
      - record: rank:accel_kernel_duration_against_peers:factor
        expr: |
          (
            sum without (kernel) (
              kernel:accel_kernel_duration_seconds_sum:rate5m
                * on (job, instance, device) group_left (model) device:accel_device_model:info
              and on (job, namespace, app, hpc_job, model, kernel) peers_kernel:accel_kernel_duration_seconds:median_rate5m
            ) > scalar(threshold:accel_kernel_busy:ratio)
          ) / sum without (kernel) (
            kernel:accel_kernel_duration_seconds_count:rate5m
              * on (job, instance, device) group_left (model) device:accel_device_model:info
              * on (job, namespace, app, hpc_job, model, kernel) group_left () peers_kernel:accel_kernel_duration_seconds:median_rate5m
          )
      - record: rank:accel_straggler:factor
        expr: |
          rank:accel_kernel_duration_against_peers:factor > scalar(threshold:accel_straggler:factor)
          and on (job, namespace, app, hpc_job, model) count by (job, namespace, app, hpc_job, model) (
            rank:accel_kernel_duration_against_peers:factor <= scalar(threshold:accel_straggler:factor)
          ) >= scalar(threshold:accel_straggler_peers:count)

      - record: rank:accel_device_frequency_hertz:avg5m
        expr: |
          0 * rank:accel_kernel_duration_against_peers:factor + on (job, instance, device) group_left ()
            max by (job, instance, device) (avg_over_time(accel_device_frequency_hertz{clock="core"}[5m]))
      # 1 if a straggler's clock is below its peers', 0 if not, and absent if it cannot be read.
      - record: rank:accel_straggler_clock_low:bool
        expr: |
          (rank:accel_device_frequency_hertz:avg5m and rank:accel_straggler:factor)
            / on (job, namespace, app, hpc_job, model) group_left ()
              quantile by (job, namespace, app, hpc_job, model) (0.5, rank:accel_device_frequency_hertz:avg5m)
            < bool scalar(threshold:accel_straggler_clock:factor)
      - record: device_cause:accel_straggler_throttled:ratio_rate5m
        expr: |
          max by (job, instance, device, cause) (
            label_replace(
              label_replace(
                component_reason:accel_throttled:ratio_rate5m > scalar(threshold:accel_straggler_cause:ratio),
                "device", "$1", "component", "(.*)"
              ),
              "cause", "$1", "reason", "(.*)"
            )
          ) and on (job, instance, device) rank:accel_straggler:factor
      # The first cause that holds. Busy GPUs often all sit at their power limit, so that needs a low clock as well.
      - record: rank_cause:accel_straggler:factor
        expr: |
          rank:accel_straggler:factor * on (job, instance, device) group_left (cause) group without () (
            topk by (job, instance, device) (1, device_cause:accel_straggler_throttled:ratio_rate5m{cause!="power"})
          )
          or ignoring (cause) label_replace(
            rank:accel_straggler:factor and on (job, instance, device) count by (job, instance, device) (
              max without (engine) (rate(accel_device_app_busy_seconds_total[5m])) > scalar(threshold:accel_straggler_cause:ratio)
            ) > 1,
            "cause", "device_contention", "", ""
          )
          or ignoring (cause) (rank:accel_straggler:factor unless rank:accel_straggler_clock_low:bool == 0)
            * on (job, instance, device) group_left (cause)
              group without () (device_cause:accel_straggler_throttled:ratio_rate5m{cause="power"})
          or ignoring (cause) label_replace(
            rank:accel_straggler:factor and rank:accel_straggler_clock_low:bool == 1, "cause", "governor", "", ""
          )
          or ignoring (cause) rank:accel_straggler:factor * ignoring (device, model, cause) group_left (cause) group without () (
            topk without (cause) (1, accel_slowdown_seconds{cause=~"device_contention|more_work|kernel_work"} > 0)
          )
          or ignoring (cause) label_replace(rank:accel_straggler:factor, "cause", "unexplained", "", "")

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
      # Remembers which jobs scrape real exporters, whatever they are called.
      - record: job:accel_exporters:count
        expr: count by (job) (instance:accel_sources_failing:count unless on (job, instance) accel_simulated == 1)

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

  - name: accel-workload
    rules:
      - record: instance:accel_throttle_slowdown_seconds:max
        expr: |
          max without (app) (
            sum without (cause) (accel_slowdown_seconds{cause=~"thermal|power|voltage|quota|cap"})
          )

      - record: kernel:accel_kernel_duration_seconds_sum:rate5m
        expr: rate(accel_kernel_duration_seconds_sum[5m])
      - record: kernel:accel_kernel_duration_seconds_count:rate5m
        expr: rate(accel_kernel_duration_seconds_count[5m])

      - record: app_throttle:accel_frame_duration_seconds_sum:rate5m
        expr: rate(accel_frame_duration_seconds_sum[5m])
      - record: app_throttle:accel_frame_duration_seconds_count:rate5m
        expr: rate(accel_frame_duration_seconds_count[5m])
      - record: app:accel_frame_duration_seconds:p90_rate5m
        expr: histogram_quantile(0.9, sum without (throttle) (rate(accel_frame_duration_seconds_bucket[5m]))) >= 0

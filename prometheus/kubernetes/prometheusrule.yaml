# Written by prometheus/kubernetes/build.sh from prometheus/rules/, whose files the comments below name.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: accel-exporter
  labels:
    app.kubernetes.io/name: accel-exporter
spec:
  groups:
  # Every threshold of alerts.yml. Change a number and reload Prometheus; docs/alerts.md explains each alert.
    - name: accel-thresholds
      rules:
        # The share of 5 minutes that a part may be throttled for each reason.
        - record: threshold:accel_throttled:ratio
          labels: { reason: thermal }
          expr: "0.1"
        # Data-centre GPUs touch their power limit in ordinary work.
        - record: threshold:accel_throttled:ratio
          labels: { reason: power }
          expr: "0.5"
        - record: threshold:accel_throttled:ratio
          labels: { reason: voltage }
          expr: "0"
        - record: threshold:accel_throttled:ratio
          labels: { reason: cap }
          expr: "0.1"

        # Below this load a device is idle, and a power limit or cap on it costs nothing.
        - record: threshold:accel_device_idle:ratio
          expr: "0.02"
        - record: threshold:accel_device_saturated:ratio
          expr: "0.95"
        - record: threshold:accel_temperature_headroom:celsius
          expr: "5"
        # The share of a C7x that must be left at the wanted frame rate.
        - record: threshold:accel_ti_headroom:ratio
          expr: "0"

        # A kernel's mean run time, against the hour before.
        - record: threshold:accel_kernel_slowdown:factor
          expr: "1.5"
        # Kernels that keep their device busy for less than this share of the time are not judged.
        - record: threshold:accel_kernel_busy:ratio
          expr: "0.01"

        # A rank's kernel time against its peers', and how many of them must be within that.
        - record: threshold:accel_straggler:factor
          expr: "1.15"
        - record: threshold:accel_straggler_peers:count
          expr: "3"
        # To be named as a straggler's cause: the share of time of a throttle or another program; its clock against its peers'.
        - record: threshold:accel_straggler_cause:ratio
          expr: "0.1"
        - record: threshold:accel_straggler_clock:factor
          expr: "0.95"

        # Throttled frames, against the same program's unthrottled frames.
        - record: threshold:accel_frame_slowdown:factor
          expr: "1.2"
        # What nine frames in ten must stay under. This default holds for programs that met it in the last 6 hours,
        # so that a batch job with long "frames" raises nothing.
        - record: threshold:accel_frame_budget:seconds
          expr: "0.1"
        # A budget that names a program always holds:
        # - record: threshold:accel_frame_budget:seconds
        #   labels: { app: my-game }
        #   expr: 1 / 60

        # Records lost in 10 minutes.
        - record: threshold:accel_probe_lost_records:count
          expr: "0"
  # The alerts and the Fleet dashboard read these series.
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
  # The thresholds are in thresholds.yml, and the series with colons come from recording.yml.
    - name: accel-hardware-alerts
      rules:
        # The throttle alerts measure time held back over 5 minutes, so a blip does not raise them.
        - alert: AccelThermalThrottling
          expr: |
            component_reason:accel_throttled:ratio_rate5m{reason="thermal"}
              > on (reason) group_left () threshold:accel_throttled:ratio
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.component }} on {{ $labels.instance }} is throttled by heat"
            description: >-
              It was held back for {{ $value | humanizePercentage }} of the last 5 minutes. Check its cooling.
            runbook: docs/alerts.md#accelthermalthrottling
            incidents: >-
              http://{{ $labels.instance | reReplaceAll "^([^:]+)$" "$1:21946" }}/incidents

        - alert: AccelPowerThrottling
          expr: |
            component_reason:accel_throttled:ratio_rate5m{reason="power"}
              > on (reason) group_left () threshold:accel_throttled:ratio
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.component }} on {{ $labels.instance }} is held at its power limit"
            description: >-
              It was held back for {{ $value | humanizePercentage }} of the last 5 minutes. Check the limit and the supply.
            runbook: docs/alerts.md#accelpowerthrottling
            incidents: >-
              http://{{ $labels.instance | reReplaceAll "^([^:]+)$" "$1:21946" }}/incidents

        - alert: AccelUnderVoltage
          expr: |
            component_reason:accel_throttled:ratio_rate5m{reason="voltage"}
              > on (reason) group_left () threshold:accel_throttled:ratio
          labels: { severity: critical }
          annotations:
            summary: "{{ $labels.component }} on {{ $labels.instance }} is throttled by low voltage"
            description: >-
              It was held back for {{ $value | humanizePercentage }} of the last 5 minutes. Check the supply and its cable.
            runbook: docs/alerts.md#accelundervoltage
            incidents: >-
              http://{{ $labels.instance | reReplaceAll "^([^:]+)$" "$1:21946" }}/incidents

        - alert: AccelClockCapped
          expr: |
            component_reason:accel_throttled:ratio_rate5m{reason="cap"}
              > on (reason) group_left () threshold:accel_throttled:ratio
          labels: { severity: info }
          annotations:
            summary: "{{ $labels.component }} on {{ $labels.instance }} runs at a lowered clock limit"
            description: >-
              It was held back for {{ $value | humanizePercentage }} of the last 5 minutes.
              Nothing says why: look for a power profile or a vendor's policy.
            runbook: docs/alerts.md#accelclockcapped
            incidents: >-
              http://{{ $labels.instance | reReplaceAll "^([^:]+)$" "$1:21946" }}/incidents

        - alert: AccelLowThermalHeadroom
          expr: accel_temperature_headroom_celsius < scalar(threshold:accel_temperature_headroom:celsius)
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.name }} on {{ $labels.instance }} is close to a trip point"
            description: >-
              Sensor {{ $labels.sensor }} has {{ $value | printf "%.1f" }} °C left before the host slows or stops.
            runbook: docs/alerts.md#accellowthermalheadroom

        - alert: AccelDeviceSaturated
          expr: device_engine:accel_device_busy:ratio_rate5m > scalar(threshold:accel_device_saturated:ratio)
          for: 15m
          labels: { severity: info }
          annotations:
            summary: "{{ $labels.device }} on {{ $labels.instance }} has no capacity left"
            description: >-
              Its {{ $labels.engine }} engine is {{ $value | humanizePercentage }} busy, so more work will queue.
            runbook: docs/alerts.md#acceldevicesaturated

        - alert: AccelTiFrameRateOutOfReach
          expr: accel_ti_headroom_ratio < scalar(threshold:accel_ti_headroom:ratio)
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.device }} on {{ $labels.instance }} cannot reach the wanted frame rate"
            description: >-
              Its headroom at that rate is {{ $value | humanizePercentage }}.
            runbook: docs/alerts.md#acceltiframerateoutofreach

        - alert: AccelTiCoreCrashed
          expr: accel_ti_remoteproc_state{state="crashed"} == 1
          for: 1m
          labels: { severity: critical }
          annotations:
            summary: "The firmware of {{ $labels.device }} on {{ $labels.instance }} has crashed"
            description: >-
              Linux has not brought the core back, so nothing runs on it.
            runbook: docs/alerts.md#accelticorecrashed

    - name: accel-gpu-health-alerts
      rules:
        - alert: AccelGpuLost
          expr: accel_device_up == 0
          for: 2m
          labels: { severity: critical }
          annotations:
            summary: "GPU {{ $labels.device }} on {{ $labels.instance }} is lost or hung"
            description: >-
              It is present and does not answer. Move work off the host.
            runbook: docs/alerts.md#accelgpulost

        # Programs cause the codes that are left out. A code's series begins at 1, which increase() cannot see.
        - alert: AccelGpuFatalXid
          expr: |
            increase(accel_device_xid_errors_total{xid!~"13|31|43|45|68|109"}[15m]) > 0
            or (
              accel_device_xid_errors_total{xid!~"13|31|43|45|68|109"} > 0
              unless last_over_time(accel_device_xid_errors_total[15m] offset 15m)
            )
          labels: { severity: critical }
          annotations:
            summary: "GPU {{ $labels.device }} on {{ $labels.instance }} reported Xid {{ $labels.xid }}"
            description: >-
              This code points to the hardware or the driver, not to a program.
            runbook: docs/alerts.md#accelgpufatalxid

        - alert: AccelGpuUncorrectableErrors
          expr: |
            increase(accel_device_ecc_errors_total{kind="uncorrectable"}[1h]) > 0
            or accel_device_remapped_rows{kind="failure"} > 0
          labels: { severity: critical }
          annotations:
            summary: "The memory of GPU {{ $labels.device }} on {{ $labels.instance }} has uncorrectable errors"
            description: >-
              Data was lost in the last hour, or a bad row could not be replaced ({{ $labels.kind }}).
            runbook: docs/alerts.md#accelgpuuncorrectableerrors

        - alert: AccelGpuNeedsReset
          expr: accel_device_reset_required == 1
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: "GPU {{ $labels.device }} on {{ $labels.instance }} needs a reset"
            description: >-
              The driver asks for one. Until then the host's other GPUs may be watched less closely.
            runbook: docs/alerts.md#accelgpuneedsreset

        # Some GPUs narrow their link to save power.
        - alert: AccelGpuLinkNarrowed
          expr: |
            accel_device_pcie_width < accel_device_pcie_width_max
            unless ignoring (engine)
              device_engine:accel_device_busy:ratio_rate5m{engine="core"} < scalar(threshold:accel_device_idle:ratio)
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: "GPU {{ $labels.device }} on {{ $labels.instance }} runs on a narrowed PCIe link"
            description: >-
              It has {{ $value }} lanes, fewer than it can use, so transfers are slower.
            runbook: docs/alerts.md#accelgpulinknarrowed

    - name: accel-workload-alerts
      interval: 1m
      rules:
        # Against its own past or, in a pod too new to have a whole one, against the pods that it may have replaced.
        - alert: AccelKernelLatencyRegression
          expr: |
            max without (model) (
              kernel_model:accel_kernel_duration_seconds:mean_rate5m
                / ignoring (model) kernel:accel_kernel_duration_seconds:mean1h_offset15m
              or (
                kernel_model:accel_kernel_duration_seconds:mean_rate5m
                unless ignoring (model) kernel:accel_kernel_duration_seconds_count:rate5m offset 75m
              ) / on (job, namespace, app, hpc_job, model, kernel) group_left ()
                stopped_kernel:accel_kernel_duration_seconds:mean1h_offset15m
            ) > scalar(threshold:accel_kernel_slowdown:factor)
            and kernel:accel_kernel_duration_seconds_sum:rate5m > scalar(threshold:accel_kernel_busy:ratio)
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: >-
              Kernel {{ $labels.kernel }} of {{ $labels.app }}{{ with $labels.pod }} in {{ $labels.namespace }}/{{ . }}{{ end }}
              on {{ $labels.instance }} got slower
            description: >-
              On {{ $labels.device }} it takes {{ $value | printf "%.1f" }} times as long as in the hour before.
            runbook: docs/alerts.md#accelkernellatencyregression
            report: &report >-
              http://{{ $labels.instance | reReplaceAll "^([^:]+)$" "$1:21946" }}/report?app={{ $labels.app | urlquery }}
              {{- with $labels.namespace }}&namespace={{ urlquery . }}{{ end }}
              {{- with $labels.pod }}&pod={{ urlquery . }}{{ end }}
            incidents: &incidents >-
              http://{{ $labels.instance | reReplaceAll "^([^:]+)$" "$1:21946" }}/incidents?app={{ $labels.app | urlquery }}
              {{- with $labels.namespace }}&namespace={{ urlquery . }}{{ end }}
              {{- with $labels.pod }}&pod={{ urlquery . }}{{ end }}

        # The 10 minutes are in the expression, since `for` would start again whenever the cause changed.
        - alert: AccelStraggler
          expr: |
            rank_cause:accel_straggler:factor
            and ignoring (cause) rank:accel_straggler:factor offset 10m
            and ignoring (cause) min_over_time(rank:accel_kernel_duration_against_peers:factor[10m])
              > scalar(threshold:accel_straggler:factor)
          labels: { severity: warning }
          annotations:
            summary: >-
              {{ $labels.app }}{{ with $labels.pod }} in {{ $labels.namespace }}/{{ . }}{{ end }}
              on {{ $labels.instance }} is slower than its peers
            description: >-
              Its kernels on {{ $labels.device }} take {{ $value | printf "%.2f" }} times as long as theirs.
              Cause: {{ $labels.cause }}.
            runbook: docs/alerts.md#accelstraggler
            report: *report
            incidents: *incidents

        - alert: AccelFramesSlowerWhileThrottled
          expr: |
            (
              app_throttle:accel_frame_duration_seconds:mean_rate5m{throttle!="none"}
                / ignoring (throttle) group_left () app:accel_frame_duration_seconds:unthrottled_mean6h
              or app_throttle:accel_frame_duration_seconds:mean_rate5m{throttle!="none"}
                / on (job, namespace, app, hpc_job) group_left () stopped:accel_frame_duration_seconds:unthrottled_mean6h
            ) > scalar(threshold:accel_frame_slowdown:factor)
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: >-
              Throttling slows the frames of {{ $labels.app }}{{ with $labels.pod }} in {{ $labels.namespace }}/{{ . }}{{ end }}
              on {{ $labels.instance }}
            description: >-
              Frames under a {{ $labels.throttle }} throttle take {{ $value | printf "%.1f" }} times as long as free ones.
            runbook: docs/alerts.md#accelframesslowerwhilethrottled
            report: *report
            incidents: *incidents

        - alert: AccelFrameBudgetMissed
          expr: |
            app:accel_frame_duration_seconds:p90_rate5m > on (app) group_left () threshold:accel_frame_budget:seconds
            or (
              app:accel_frame_duration_seconds:p90_rate5m > scalar(threshold:accel_frame_budget:seconds{app=""})
              and (
                app:accel_frame_duration_seconds:best_p90_6h <= scalar(threshold:accel_frame_budget:seconds{app=""})
                or (
                  app:accel_frame_duration_seconds:p90_rate5m unless app:accel_frame_duration_seconds:p90_rate5m offset 6h
                  and on (job, namespace, app, hpc_job)
                    stopped:accel_frame_duration_seconds:best_p90_6h <= scalar(threshold:accel_frame_budget:seconds{app=""})
                )
              )
              unless on (app) threshold:accel_frame_budget:seconds
            )
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: >-
              {{ $labels.app }}{{ with $labels.pod }} in {{ $labels.namespace }}/{{ . }}{{ end }}
              on {{ $labels.instance }} misses its frame budget
            description: >-
              One frame in ten takes {{ $value | humanizeDuration }} or more.
            runbook: docs/alerts.md#accelframebudgetmissed
            report: *report
            incidents: *incidents

    - name: accel-exporter-alerts
      rules:
        - alert: AccelSourceFailing
          expr: accel_collector_success == 0
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: "The {{ $labels.collector }} source on {{ $labels.instance }} is failing"
            description: >-
              Its readings are missing, so alerts on them cannot fire. Run accel-exporter doctor there.
            runbook: docs/alerts.md#accelsourcefailing

        # Waits longer than its window, so that one loss, as at a restart, raises nothing.
        - alert: AccelProbeLosingRecords
          expr: increase(accel_probe_lost_records_total[10m]) > scalar(threshold:accel_probe_lost_records:count)
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: "Kernel and frame records are being lost on {{ $labels.instance }}"
            description: >-
              About {{ $value | printf "%.0f" }} were lost in 10 minutes ({{ $labels.reason }}), so its figures have gaps.
            runbook: docs/alerts.md#accelprobelosingrecords

        - alert: AccelProbeSocketTaken
          expr: accel_probe_listening == 0
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: "Another process holds the probes' socket on {{ $labels.instance }}"
            description: >-
              Programs report to that process, so their kernels and frames are missing here.
            runbook: docs/alerts.md#accelprobesockettaken

        # A job may hold other targets too. One that has never answered is known by its job's name or its port.
        - alert: AccelExporterDown
          expr: |
            up{job="accel-exporter"} == 0
            or up{instance=~".+:21946"} == 0
            or (up == 0 and on (job, instance) instance:accel_exporter:known)
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: "accel-exporter on {{ $labels.instance }} does not answer"
            description: >-
              No other alert can fire for this host until it does.
            runbook: docs/alerts.md#accelexporterdown

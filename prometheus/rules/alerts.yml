# The thresholds are in thresholds.yml, and the series with colons come from recording.yml.
groups:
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

# Every threshold of alerts.yml. Change a number and reload Prometheus; docs/alerts.md explains each alert.
groups:
  - name: accel-thresholds
    rules:
      # The share of 5 minutes that a part may be throttled for each reason.
      - record: threshold:accel_throttled:ratio
        labels: { reason: thermal }
        expr: 0.1
      # Data-centre GPUs touch their power limit in ordinary work.
      - record: threshold:accel_throttled:ratio
        labels: { reason: power }
        expr: 0.5
      - record: threshold:accel_throttled:ratio
        labels: { reason: voltage }
        expr: 0
      - record: threshold:accel_throttled:ratio
        labels: { reason: cap }
        expr: 0.1

      # Below this load a device is idle, and a power limit or cap on it costs nothing.
      - record: threshold:accel_device_idle:ratio
        expr: 0.02
      - record: threshold:accel_device_saturated:ratio
        expr: 0.95
      - record: threshold:accel_temperature_headroom:celsius
        expr: 5
      # The share of a C7x that must be left at the wanted frame rate.
      - record: threshold:accel_ti_headroom:ratio
        expr: 0

      # A kernel's mean run time, against the hour before.
      - record: threshold:accel_kernel_slowdown:factor
        expr: 1.5
      # Kernels that keep their device busy for less than this share of the time are not judged.
      - record: threshold:accel_kernel_busy:ratio
        expr: 0.01

      # A rank's kernel time against its peers', and how many of them must be within that.
      - record: threshold:accel_straggler:factor
        expr: 1.15
      - record: threshold:accel_straggler_peers:count
        expr: 3
      # To be named as a straggler's cause: the share of time of a throttle or another program; its clock against its peers'.
      - record: threshold:accel_straggler_cause:ratio
        expr: 0.1
      - record: threshold:accel_straggler_clock:factor
        expr: 0.95

      # Throttled frames, against the same program's unthrottled frames.
      - record: threshold:accel_frame_slowdown:factor
        expr: 1.2
      # What nine frames in ten must stay under. This default holds for programs that met it in the last 6 hours,
      # so that a batch job with long "frames" raises nothing.
      - record: threshold:accel_frame_budget:seconds
        expr: 0.1
      # A budget that names a program always holds:
      # - record: threshold:accel_frame_budget:seconds
      #   labels: { app: my-game }
      #   expr: 1 / 60

      # Records lost in 10 minutes.
      - record: threshold:accel_probe_lost_records:count
        expr: 0

route:
  receiver: default
  group_by: [alertname, job]
  group_wait: 10s
  group_interval: 5m
  repeat_interval: 12h

receivers:
  # Alerts show in Alertmanager's own page. To be told of them, add an integration here, such as:
  #   webhook_configs:
  #     - url: http://127.0.0.1:5001/
  - name: default

inhibit_rules:
  # A host that already throttles for heat needs no warning that it is about to.
  - source_matchers: [alertname="AccelThermalThrottling"]
    target_matchers: [alertname="AccelLowThermalHeadroom"]
    equal: [job, instance]

#!/bin/sh
# Writes prometheusrule.yaml from the rule files.
set -eu
cd "$(dirname "$0")"
{
    cat <<'END'
# Written by prometheus/kubernetes/build.sh from prometheus/rules/, whose files the comments below name.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: accel-exporter
  labels:
    app.kubernetes.io/name: accel-exporter
spec:
  groups:
END
    # The resource's schema refuses an expression that YAML reads as a fraction.
    sed -E '/^groups:$/d; s/(expr: )(-?[0-9.]+)$/\1"\2"/; s/^./  &/' ../rules/thresholds.yml ../rules/recording.yml ../rules/alerts.yml
} >prometheusrule.yaml

#!/bin/sh
# Checks the dashboards' source against Grafana's schema, and that the committed JSON is what it builds.
# Needs: pip install ruff mypy -r grafana/requirements.txt
set -eu
cd "$(dirname "$0")"
ruff check --no-cache source
ruff format --no-cache --check source
mypy --strict --cache-dir=/dev/null source
python3 -B source/build.py --check

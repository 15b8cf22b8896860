#!/bin/sh
# Checks the dashboards' source against Grafana's schema, and that the committed JSON is what it builds.
# Also installs and checks display/, which the tests run. Needs npm, and: pip install ruff mypy -r grafana/requirements.txt
set -eu
cd "$(dirname "$0")"
ruff check --no-cache source
ruff format --no-cache --check source
mypy --strict --cache-dir=/dev/null source
python3 -B source/build.py --check

cd display
npm install --silent --no-audit --no-fund
npx biome check --error-on-warnings --config-path=../../src/report/html/script show.cjs
npx tsc --noEmit --allowJs --checkJs --strict --skipLibCheck --target es2022 --module node16 show.cjs

#!/usr/bin/env bash
# Lints and type-checks the page's scripts, lints the tests' own, and checks that uPlot is as published.
set -euo pipefail
cd "$(dirname "$0")"
tools=${XDG_CACHE_HOME:-$HOME/.cache}/accel-exporter/ci/node
npm install --silent --no-audit --no-fund --prefix "$tools" @biomejs/biome@2.6.12 typescript@5.9.3 uplot@1.6.32
modules=$tools/node_modules

"$modules/.bin/biome" check --error-on-warnings "$@" .
"$modules/.bin/biome" check --error-on-warnings --config-path=. "$@" ../../../../tests/perfetto
"$modules/.bin/tsc" --noEmit --allowJs --checkJs --strict --target es2022 --module es2022 --allowUmdGlobalAccess \
    "$modules/uplot/dist/uPlot.d.ts" ./*.js
for file in LICENSE dist/uPlot.iife.min.js dist/uPlot.min.css; do
    cmp "$modules/uplot/$file" "../uplot/${file#dist/}"
done

#!/bin/bash
# Static checks of the units and the package's scripts. They need systemd-analyze and shellcheck, and no running systemd.
set -euo pipefail
cd "$(dirname "$0")"

shellcheck ./*.sh debian/* ../tests/{install,stores,systemd}/*.sh

units=$(mktemp -d)
trap 'rm -rf "$units"' EXIT
# The programs and manual pages that a unit names need not be installed.
stand_in() { sed -E 's#^(Exec[A-Za-z]+=)[^ ]+#\1/bin/true#' "$1" >"$units/$2"; }
stand_in mahas.service mahas.service
stand_in mahas-agent@.service mahas-agent@living.service
stand_in mahas-agent@.service mahas-driver@living.service

for unit in "$units"/*; do
    systemd-analyze verify --man=no --recursive-errors=no "$unit"
    systemd-analyze security --offline=true --threshold=15 "$unit" | tail -n 1
done

#!/bin/bash
# Replays twenty minutes in which a room cools and the house is overloaded, and prints the commands. They
# lie across the moment at which a signed 32-bit clock ends.
#
#   tests/install/replay.sh COMMAND...     whatever stands for "mahas"
set -euo pipefail

traffic() {
    local start minute meter
    start=$(date --date=2038-01-19T03:05Z +%s)
    say() { TZ=UTC printf '{"tst":"%(%FT%TZ)T","topic":"%s","payload":"%s"}\n' $((start + 60 * minute)) "$1" "$2"; }
    for ((minute = 0; minute < 20; minute++)); do
        meter=$((minute >= 12 && minute < 16 ? 7000 : 2400))
        say living/temperature "18.$((9 - minute / 2))"
        say meter/power $((meter + minute))
    done
}

commands=$(traffic | "$@" replay --config "$(dirname "$0")/house.toml")
[[ $commands == *'"ON"'* && $commands == *'"OFF"'* ]] || { echo "FAILED: the heater is switched" >&2 && exit 1; }
echo "$commands"

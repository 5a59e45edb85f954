#!/bin/bash
# Starts the demo, reads its page and its plan, and stops it.
#
#   tests/install/demo.sh COMMAND...     whatever stands for "mahas"
set -euo pipefail

# An unoptimised binary under qemu is some hundred times slower than a release.
deadline=$((SECONDS + 1800))
log=$(mktemp)
"$@" demo --mqtt-port 0 --web-port 0 --speed 1 >"$log" 2>&1 &
demo=$!
trap 'kill $demo 2>/dev/null || true; rm -f "$log"' EXIT

await() {
    until "${@:2}" >/dev/null; do
        if ! kill -0 $demo 2>/dev/null || [ $SECONDS -ge $deadline ]; then
            echo "FAILED: $1" && cat "$log" && exit 1
        fi
        sleep 1
    done
}
serves() { [[ $(curl --silent --fail --compressed --noproxy '*' --max-time 60 "$page$1") == *"$2"* ]]; }

await "the demo names its page" grep '^Open http' "$log"
page=$(sed -n 's/^Open //p' "$log")
await "the page is served" serves "" "<title>"
await "the agents are healthy" serves healthz ok
await "the living room is planned" serves api/plan '"living"'
kill $demo
wait $demo || { echo "FAILED: the demo stops cleanly" && cat "$log" && exit 1; }

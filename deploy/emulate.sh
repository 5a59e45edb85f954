#!/bin/bash
# Runs a static binary of any released architecture: as it is on its own kind of machine, else under qemu-user.
#
#   deploy/emulate.sh amd64|arm64|armv7 BINARY [ARGUMENT...]
set -euo pipefail

case "${1:-} $(uname -m)" in
    "amd64 x86_64" | "arm64 aarch64" | "armv7 armv7l") exec "${@:2}" ;;
    amd64\ *) exec qemu-x86_64 "${@:2}" ;;
    arm64\ *) exec qemu-aarch64 "${@:2}" ;;
    armv7\ *) exec qemu-arm "${@:2}" ;;
    *) sed -n '2,4s/^# \?//p' "$0" >&2 && exit 2 ;;
esac

#!/bin/bash
# Runs this machine's architecture of the image, as the user and with the variables that it names, in a network of its
# own. It needs no container engine.
#
#   sudo tests/install/image.sh IMAGE.tar
set -euo pipefail

[ $# = 1 ] || { sed -n '2,5s/^# \?//p' "$0" >&2 && exit 2; }
if [ -z "${IS_CUT_OFF:-}" ]; then IS_CUT_OFF=yes exec unshare --net --mount "$0" "$@"; fi
ip link set lo up

work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf --one-file-system "$work"' EXIT
buildah() { command buildah --root "$work/images" --runroot "$work/run" --storage-driver vfs "$@"; }
fail() { echo "FAILED: $*" && cat "$work/log" && exit 1; }

container=$(buildah from --quiet "oci-archive:$1")
root=$(buildah mount "$container")
setting() { buildah inspect --format "{{range .OCIv1.Config.$1}}{{println .}}{{end}}" "$container" | grep .; }
user=$(buildah inspect --format '{{.OCIv1.Config.User}}' "$container")
mapfile -t variables < <(setting Env)
mapfile -t entrypoint < <(setting Entrypoint)
mapfile -t usual_command < <(setting Cmd)
# buildah's own chroot isolation passes no signal on, and a clean stop is part of the test.
mahas=(env -i "${variables[@]}" "$(command -v chroot)" --userspec="$user" "$root" "${entrypoint[@]}")

"$(dirname "$0")/demo.sh" "${mahas[@]}"
echo "ok: the image ran the demo"

"${mahas[@]}" "${usual_command[@]}" >"$work/log" 2>&1 &
gateway=$!
until grep -q " is ready" "$work/log"; do
    kill -0 $gateway || fail "it starts with no configuration"
    sleep 1
done
[ "$(stat --format=%u "/proc/$gateway")" != 0 ] || fail "it is not root"
code=$(grep code "$work/log" | grep -oE '[a-z0-9]{4}(-[a-z0-9]{4}){2}') || fail "it logs a code"
ask() { curl --silent --fail --noproxy '*' --user "owner:$code" "$@" http://127.0.0.1:8410/api/setup; }
finish='{revision, finish: true, edits: [
    {key: ["home", "timezone"], value: "Europe/Oslo"}, {key: ["web", "password"], value: "a long enough secret"}]}'
ask | jq "$finish" | ask --json @- >/dev/null || fail "the guide is finished"
kill $gateway
wait $gateway || fail "it stops cleanly"
ls "$root"/data/{mahas.toml,state/mahas.db} >/dev/null || fail "configuration and state are in the volume"
echo "ok: the image is set up by its page, and keeps everything in /data"

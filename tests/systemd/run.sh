#!/bin/bash
# Installs the package under a real systemd, in a throw-away container without a network, and runs inside.sh there.
#
#   sudo tests/systemd/run.sh PACKAGE.deb [ROOT]
#
# It needs systemd-nspawn and debootstrap. ROOT is a Debian tree that is made on the first run and only copied after.
set -euo pipefail

[ $# -ge 1 ] || { sed -n '2,6s/^# \?//p' "$0" >&2 && exit 2; }
here=$(dirname "$(realpath "$0")")
package=$(realpath "$1")
pristine=${2:-$here/../../target/debian-root}

if [ ! -d "$pristine" ]; then
    debootstrap --variant=minbase --include=systemd,systemd-sysv,dbus,procps,tzdata,mosquitto-clients,curl,jq \
        stable "$pristine.partial"
    mv "$pristine.partial" "$pristine"
fi

work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
root=$work/root
cp -a "$pristine" "$root"
mkdir "$root/test"
cp "$here/inside.sh" "$here/../install/demo.sh" "$root/test/"
cp "$package" "$root/test/mahas.deb"
cat >"$root/etc/systemd/system/test.service" <<'END'
[Unit]
Wants=dbus.service
After=dbus.service
SuccessAction=exit
FailureAction=exit

[Service]
Type=oneshot
ExecStart=/test/inside.sh
StandardOutput=file:/test/output
TimeoutStartSec=15min
END

# A private /run lets nspawn work on a host that was not itself booted with systemd.
# shellcheck disable=SC2016
unshare --mount sh -c 'mount -t tmpfs tmpfs /run && exec "$@"' sh \
    systemd-nspawn --directory="$root" --register=no --keep-unit --private-network --resolv-conf=off \
    --timezone=off --link-journal=no --console=pipe --boot systemd.unit=test.service </dev/null >"$work/console" 2>&1 ||
    true
cat "$root/test/output" || cat "$work/console"
[ -e "$root/test/passed" ]

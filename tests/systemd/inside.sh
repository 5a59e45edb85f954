#!/bin/bash
# A winter in the life of the package, as root in the container that run.sh starts.
set -euo pipefail
[ "$(systemd-detect-virt --container)" = systemd-nspawn ] || { echo "start this through run.sh" >&2 && exit 2; }
trap '[ -e /test/passed ] || journalctl --no-pager --lines=60 --unit="mahas*"' EXIT
cd /test

config=/etc/mahas/mahas.toml
password=first-secret

fail() { echo "FAILED: $*" && exit 1; }
# Each takes a promise in words, then the command that shows it to hold.
expect() { "${@:2}" >/dev/null || fail "$1"; echo "ok: $1"; }
refute() { ! "${@:2}" >/dev/null 2>&1 || fail "$1"; echo "ok: $1"; }
await() {
    local deadline=$((SECONDS + 120))
    until "${@:2}" >/dev/null 2>&1; do
        [ $SECONDS -lt $deadline ] || fail "$1"
        sleep 0.3
    done
    echo "ok: $1"
}

publish() { mosquitto_pub -h 127.0.0.1 -u owner -P "$password" -q 1 -t "$1" -m "$2" "${@:3}"; }
retained() { mosquitto_sub -h 127.0.0.1 -u owner -P "$password" -t "$1" -C 1 -W 2 | grep -q "$2"; }
property() { systemctl show --value --property="$1" mahas; }
has() { [[ $(property "$1") == *$2* ]]; }
logged() { journalctl --unit=mahas --output=cat "${@:2}" | grep -i "$1"; }
relay_is() { [ "$(cat relay)" = "$1" ]; }
heats_at() { publish living/temperature 15 && publish meter/power "$1" && relay_is ON; }
setup_api() { curl --silent --fail --user "owner:$1" "${@:2}" http://127.0.0.1:8410/api/setup; }
# Takes the password, a key and its value as JSON, and whether this ends the guide.
edit_by_page() {
    setup_api "$1" | jq "{revision, finish: ${4:-false}, edits: [{key: $2, value: $3}]}" | setup_api "$1" --json @-
}

# A relay that obeys and reports. Its login outlasts the change of the owner's password.
plug() {
    echo OFF >relay
    mosquitto_sub -h 127.0.0.1 -u plug -P plug-secret -t living/command | while read -r command; do
        if [ "$command" = ON ] || [ "$command" = OFF ]; then echo "$command" >relay; fi
        mosquitto_pub -h 127.0.0.1 -u plug -P plug-secret -t living/relay -m "$(cat relay)" || true
    done
}

dpkg --install mahas.deb >install.log || fail "the package installs"
expect "it starts, now and at boot" sh -c 'systemctl is-active mahas && systemctl is-enabled mahas'
expect "it names the guide's address" grep 'http://.*:8410/' install.log
code=$(sh -c "$(sed -n 's/.*This shows it: sudo //p' install.log)" | grep -oE '[a-z0-9]{4}(-[a-z0-9]{4}){2}') ||
    fail "the command that it names shows the code"
refute "the guide is closed without the code" setup_api wrong
expect "the guide writes the configuration" edit_by_page "$code" '["web", "password"]' '"page-secret"' true
expect "that is the service's file" grep timezone $config
expect "it has a manual and completions" \
    ls /usr/share/man/man1/mahas{,-run}.1.gz /usr/share/bash-completion/completions/mahas
expect "it starts again from that file" systemctl restart mahas
systemctl stop mahas
expect "it stops cleanly" has Result success
expect "the demo runs for any user" runuser -u nobody -- ./demo.sh mahas

echo $password >/etc/mahas/owner.password
(umask 077 && echo plug-secret >/root/plug.password)
mkdir -p /etc/systemd/system/mahas.service.d
cat >/etc/systemd/system/mahas.service.d/test.conf <<'END'
[Service]
WatchdogSec=10
LoadCredential=plug:/root/plug.password
END
cat >$config <<'END'
[home]
timezone = "Europe/Amsterdam"

[mqtt.users.owner]
password_file = "owner.password"
role = "owner"

[mqtt.users.plug]
password_file = "/run/credentials/mahas.service/plug"
role = "device"

[negotiation]
checking_period_s = 2

[grid]
limit_w = 6000
meter = { dialect = "generic", topic = "meter/power", unit = "W" }

[agents.living]
kind = "room"
power_w = 2000
comfort = [18, 20, 22, 24]
switch = { dialect = "generic", topic = "living/relay", command_topic = "living/command" }
sensor = { dialect = "generic", topic = "living/temperature", unit = "C" }
END
systemctl daemon-reload
systemctl enable --now mahas
expect "ready means online" retained mahas/status online
expect "it does not run as root" test "$(ps -o user= -p "$(property MainPID)")" = mahas
expect "its exposure is at most 1.5" systemd-analyze security --threshold=15 mahas

plug &
publish living/relay OFF
await "a cold room is heated" heats_at 300
publish meter/power 2300
await "the status line has the limit" has StatusText 6000
publish meter/power 7000
await "an overload sheds the plug" relay_is OFF
publish meter/power 5000
await "the decision is found by its field" logged "overload\|limit" AGENT=living

publish mahas/order/new '{"service":"piano-tuner"}'
await "an order is acknowledged" retained mahas/order/1 piano-tuner

pid=$(property MainPID)
password=second-secret
# As an editor does: new files, readable by all as far as their own mode goes.
echo $password >/etc/mahas/new && mv /etc/mahas/new /etc/mahas/owner.password
sed 's/^limit_w = 6000/limit_w = 6500/' $config >/etc/mahas/new && mv /etc/mahas/new $config
expect "a reload succeeds" systemctl reload mahas
await "the new password and limit hold" retained mahas/agent/grid/status '"limit_w":6500'
refute "the world cannot read the password" runuser -u nobody -- cat /etc/mahas/owner.password
refute "the world cannot read the configuration" runuser -u nobody -- cat $config
refute "the world cannot read the state" runuser -u nobody -- cat /var/lib/mahas/mahas.db
echo 'power = "lots"' >>$config
refute "a bad file fails the reload" systemctl reload mahas
sed -i '$d' $config
expect "the process is still the same" test "$(property MainPID)" = "$pid"

sleep 12
expect "the watchdog is being fed" test "$(property MainPID)" = "$pid"
kill -STOP "$pid"
await "the watchdog notices a frozen daemon" logged "watchdog timeout"
await "the daemon is restarted" sh -c "systemctl is-active mahas && ! kill -0 $pid"
await "the order survived" retained mahas/order/1 piano-tuner

expect "a backup is taken while it runs" mahas backup /test/backup.db
refute "a restore is refused while it runs" mahas restore /test/backup.db
systemctl stop mahas
expect "root restores the backup" mahas restore /test/backup.db
systemctl start mahas
publish mahas/order/new '{"service":"sweep"}'
await "the service can write the restored store" retained mahas/order/2 '"queued"'

dpkg-deb --raw-extract mahas.deb next
sed -i 's/^Version: .*/&+next/' next/DEBIAN/control
dpkg-deb -Znone --build next next.deb >/dev/null
pid=$(property MainPID) && cp $config before.toml
echo "[misspelt]" >>$config
expect "an upgrade installs beside a file that it refuses" dpkg --install next.deb
expect "it left the daemon running" kill -0 "$pid"
cat before.toml >$config
expect "an upgrade installs" dpkg --install next.deb
expect "it restarted the daemon" sh -c "systemctl is-active mahas && ! kill -0 $pid 2>&1"
expect "it kept the configuration" cmp $config before.toml
await "it kept the orders" retained mahas/order/2 sweep
refute "no password reached the journal" logged "first-secret\|second-secret\|plug-secret"

# The same host now plays a satellite, whose broker is a gateway without agents.
systemctl stop mahas
printf '[home]\ntimezone = "UTC"\nstate_dir = "/test/hub"\n[grid]\nlimit_w = 6000\n' >hub.toml
systemd-run --quiet --unit=hub --service-type=notify mahas run --config /test/hub.toml
{ cat hub.toml - && sed -n '/agents.living/,$p' before.toml; } <<<$'[mqtt]\nurl = "mqtt://127.0.0.1:1883"' |
    sed /state_dir/d >$config
expect "the templates start" systemctl start mahas-agent@living mahas-driver@living
await "the agent is present" retained mahas/agent/living/presence '"online":true'
await "its driver reports" retained mahas/device/living/state setting
expect "each has its own store" ls /var/lib/mahas-{agent-living/agent,driver-living/driver}/living/mahas.db

expect "the package is removed" dpkg --remove mahas
refute "that stops its units" systemctl is-active mahas-agent@living mahas-driver@living
expect "that keeps state and configuration" ls /var/lib/mahas/mahas.db $config
expect "the package is purged" dpkg --purge mahas
refute "that removes the state" ls /var/lib/mahas
refute "and the configuration" ls /etc/mahas

# In 0.1.0 the file belonged to the package, in a folder that the service could only read.
dpkg-deb --raw-extract mahas.deb old
sed -i 's/^Version: .*/Version: 0.1.0~/' old/DEBIAN/control
echo $config >old/DEBIAN/conffiles
touch old$config
printf '#!/bin/sh\nsystemd-sysusers mahas.conf\ndpkg-statoverride --update --add root mahas 2750 /etc/mahas\n' \
    >old/DEBIAN/postinst
dpkg-deb -Znone --build old old.deb >/dev/null
dpkg --install old.deb >/dev/null
systemctl stop hub
rm -r /etc/systemd/system/mahas.service.d
printf '# By hand.\n[home]\ntimezone = "UTC"\n[grid]\nlimit_w = 5000\n' | tee before.toml >$config
chown root:mahas $config && chmod 640 $config
expect "0.1.0 is upgraded" dpkg --install mahas.deb
refute "what was stopped stays so" systemctl is-active mahas
expect "the owner's file is kept" cmp $config before.toml
systemctl start mahas
expect "the page can edit it" edit_by_page none '["grid", "limit_w"]' 5500
expect "with its comments" sh -c "grep 'By hand' $config && grep 5500 $config"
touch passed

#!/bin/bash
# An outside appliance agent: it bids for orders, asks for power, and runs only while that is granted.
#
#   appliance.sh ID WATTS SECONDS [mosquitto options]
#
# Order a run with: mosquitto_pub -t mahas/order/new -m '{"service":"ID"}'. It needs jq and Mosquitto's clients, and on
# a slow machine a higher [negotiation] answer_ms.
#
# It prints "on SECONDS" and "off". To switch a real plug, replace the two echoes, and have the plug turn itself off
# after those seconds: a grant must expire even if this script has died.
id=$1 watts=$2 run_s=$3 broker=("${@:4}") job='' left_s=0 on_since=''

say() { mosquitto_pub "${broker[@]}" -t "mahas/$1" -m "$2" "${@:3}"; }
report() { say "dispatch/progress/$id" '{"number":'"$job"',"status":"'"$1"'"}'; }
propose() { say "$1/proposition/$id" '{"type":"propose","negotiation":'"$negotiation,$2"'}'; }

exec 3< <(exec mosquitto_sub "${broker[@]}" -v -t mahas/status -t 'mahas/order/+' -t mahas/dispatch/demand/dispatcher \
    -t mahas/emergency/demand/grid -t "mahas/emergency/decision/$id" \
    --will-topic "mahas/agent/$id/presence" --will-payload '{"online":false}' --will-retain)
subscriber=$!
# Killed this way, the subscriber leaves its will.
trap 'kill -KILL $subscriber; echo off' EXIT
# One jq for all messages: starting one for each would take most of the time allowed for an answer.
exec 4< <(jq --unbuffered -Rr 'split(" ") | .[0] as $topic | (.[1:] | join(" ") | fromjson? | objects) // {}
    | [$topic, .type, .negotiation, .order.service?, .agent, .status, .power_w, .valid_s] | join("|")' <&3)

while IFS='|' read -r topic type negotiation service agent status power_w valid_s <&4; do
    case $topic in
    mahas/status) # Retained, so it also comes after each reconnection.
        say "agent/$id/presence" '{"online":true,"kind":"appliance","mechanisms":["emergency","dispatch"]}' -r ;;
    mahas/dispatch/demand/dispatcher)
        [[ $type == request && $service == "$id" ]] || continue
        if [[ $job ]]; then propose dispatch '"reason":"busy"'; else propose dispatch '"cost":0'; fi ;;
    mahas/order/[0-9]*)
        if [[ $agent == "$id" && $status =~ awarded|running ]]; then
            [[ $job ]] && continue
            job=${topic##*/} left_s=$run_s on_since=''
            say "emergency/demand/$id" '{"type":"help"}'
        elif [[ $job == "${topic##*/}" ]]; then
            job=''
            echo off
        fi ;;
    mahas/emergency/demand/grid)
        options=''
        [[ $job ]] && options='{"power_w":'"$watts"',"satisfaction":100},{"power_w":0,"satisfaction":50}'
        propose emergency '"complete":true,"options":['"$options"']' ;;
    mahas/emergency/decision/*)
        [[ $job ]] || continue
        left_s=$((left_s - SECONDS + ${on_since:-$SECONDS})) on_since=''
        if ((left_s > 0)) && [[ $power_w == "$watts" ]]; then
            on_since=$SECONDS
            echo "on $valid_s"
            report running
        else
            echo off
            ((left_s > 0)) || report 'done'
        fi ;;
    esac
done

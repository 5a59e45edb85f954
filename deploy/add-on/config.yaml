# deploy/build.sh adds "version" and "image".
name: mahas
slug: mahas
description: Keeps the house under its power limit, and moves its use to cheap and sunny hours
arch: [aarch64, amd64]
# It has met only simulated devices.
stage: experimental
# Such add-ons are stopped before Home Assistant is, so its entities can still be handed back.
startup: application
timeout: 30
# Not /healthz, which also fails while the broker is away; a restart would not mend that.
watchdog: tcp://[HOST]:[PORT:8410]

ingress: true
ingress_port: 8410
panel_icon: mdi:home-lightning-bolt
homeassistant_api: true
services:
  - mqtt:want
map:
  - type: addon_config
    read_only: false

# Chargers (OCPP, 8887) and plugs (MQTT, 1883) reach a port once the configuration opens it, and mDNS finds devices.
# Mapped ports would be taken from the start, and 1883 would then clash with Mosquitto's.
host_network: true

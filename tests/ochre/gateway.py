"""Runs a house under `mahas replay`, which is told what an owner would know and sees it through generic devices."""

import json
import random
import subprocess
import tempfile
from datetime import datetime, timedelta
from pathlib import Path
from typing import IO

from cases import DAY, DAY_BAND, MINUTES, NIGHT_BAND, NIGHT_HOURS, SUMMER_BAND, Heating
from estimate import TOPIC, Estimate
from home import CHARGER_W, TANK_DIAL_C, Controls, Home
from thermostats import SUMMER_DIAL_C, WINTER_DIAL_C

PRICES_PUBLISHED_HOUR = 13
WEATHER_PUBLISHED_MINUTES = 360
BASEBOARD_DIAL_C = 25.0
SG_READY_BOOST_K = 1.0

Message = tuple[str, object]


def number(topic: str, unit: str) -> str:
    return f'{{ dialect = "generic", topic = "{topic}", unit = "{unit}" }}'


def contact(name: str) -> str:
    return f'{{ dialect = "generic", topic = "{name}/state", command_topic = "{name}/switch" }}'


def room_table(home: Home) -> list[str]:
    heating, (watts, cop) = home.case.heating, home.label()
    night = f'{{ from = "{NIGHT_HOURS[0]:02}:00", to = "{NIGHT_HOURS[1]:02}:00", comfort = {list(NIGHT_BAND)} }}'
    winter = [f"comfort = {list(DAY_BAND)}", f"schedule = [{night}]"]
    setpoint, switch = f"setpoint = {number('room/set', 'C')}", f"switch = {contact('room')}"
    own = {
        Heating.BASEBOARD: [*winter, switch],
        Heating.HEAT_PUMP: [*winter, f"cop = {cop}", setpoint],
        Heating.SG_READY: [*winter, f"cop = {cop}", switch, f"boost = {contact('boost')}"],
        Heating.COOLING: [f"comfort = {list(SUMMER_BAND)}", 'mode = "cool"', f"cop = {cop}", setpoint],
    }
    return [
        "[agents.room]",
        'kind = "heat-pump"' if heating is Heating.SG_READY else 'kind = "room"',
        f"power_w = {watts}",
        f"sensor = {number('room/celsius', 'C')}",
        f"meter = {number('room/watts', 'W')}",
        *own[heating],
    ]


def configuration(home: Home) -> str:
    tank = home.case.tank
    lines = [
        '[home]\ntimezone = "Etc/GMT+7"\nlatitude = 39.83\nlongitude = -104.65',
        "[negotiation]\nchecking_period_s = 30",
        f"[grid]\nlimit_w = 48000\nmeter_stale_s = 180\nmeter = {number('mains/watts', 'W')}",
        '[tariff]\nsource = "mqtt"\n[weather]\nsource = "mqtt"',
        *room_table(home),
        f'[agents.tank]\nkind = "water-heater"\nlitres = {tank.litres}\nswitch = {contact("tank")}',
        f"power_w = {tank.element_w or round(home.tank.capacity_rated)}",
    ]
    if tank.metered:
        lines.append(f"meter = {number('tank/watts', 'W')}")
    if tank.probe_layer is not None:
        lines.append(f"sensor = {number('tank/celsius', 'C')}")
    if home.case.has_car:
        lines.append(f'[agents.car]\nkind = "ev-charger"\npower_w = {CHARGER_W}')
        lines.append(f"setpoint = {number('car/set', 'W')}\nmeter = {number('car/watts', 'W')}")
    return "\n".join(lines)


class Devices:
    """They report once a minute, and contacts confirm at once."""

    def __init__(self, home: Home) -> None:
        self.home, self.case, self.weather = home, home.case, home.weather()
        self.dice = random.Random(self.case.seed)
        self.closed = {"room": True, "boost": False, "tank": True}
        self.set = {"room": SUMMER_DIAL_C if self.case.heating is Heating.COOLING else WINTER_DIAL_C, "car": 0.0}
        self.ordered_until: datetime | None = None

    def controls(self) -> Controls:
        match self.case.heating:
            case Heating.BASEBOARD:
                dial_c = BASEBOARD_DIAL_C
            case Heating.SG_READY:
                dial_c = WINTER_DIAL_C + SG_READY_BOOST_K * self.closed["boost"]
            case _:
                dial_c = self.set["room"]
        return Controls(
            dial_c if self.closed["room"] else None, TANK_DIAL_C if self.closed["tank"] else None, self.set["car"]
        )

    def obey(self, topic: str, payload: str) -> list[Message]:
        name, _, verb = topic.partition("/")
        if verb == "set":
            self.set[name] = float(payload)
        elif verb == "switch":
            self.closed[name] = payload == "ON"
            return [(f"{name}/state", payload)]
        return []

    def reports(self) -> list[Message]:
        home, stay = self.home, self.home.stay
        messages: list[Message] = [(f"{name}/state", "ON" if on else "OFF") for name, on in self.closed.items()]
        messages += [(f"{name}/watts", round(watts)) for name, watts in home.watts.items()]
        messages.append(("mains/watts", round(home.other_w + sum(home.watts.values()))))
        messages.append(("room/celsius", round(home.air_c + self.dice.gauss(0, 0.05), 1)))
        if self.case.tank.probe_layer is not None:
            messages.append(("tank/celsius", round(home.water_c(self.case.tank.probe_layer), 1)))
        if stay and stay.wanted_kwh > 0 and stay.until != self.ordered_until:
            self.ordered_until = stay.until
            order = {"service": "car", "energy_kwh": stay.wanted_kwh, "finish_by": stay.until.isoformat()}
            messages.append(("mahas/order/new", order))
        return messages + self.forecasts()

    def span(self, hour: int) -> dict[str, object]:
        return {"start": self.case.time(60 * hour).isoformat(), "end": self.case.time(60 * hour + 60).isoformat()}

    def forecasts(self) -> list[Message]:
        minute, messages = self.home.minute, list[Message]()
        hour, clock = minute // 60, self.case.time(minute)
        if minute == 0 or (clock.hour, clock.minute) == (PRICES_PUBLISHED_HOUR, 0):
            end = hour - clock.hour + (48 if clock.hour >= PRICES_PUBLISHED_HOUR else 24)
            points = [self.span(later) | {"import": self.home.prices[later]} for later in range(hour, end)]
            messages.append(("mahas/forecast/tariff/set", {"points": points}))
        if minute % WEATHER_PUBLISHED_MINUTES == 0:
            points, error_k, clouds = [], 0.0, 0.0
            for later in range(hour, hour + 3 * DAY // 60):
                # The errors grow to about 1.5 K and a quarter of the sunshine.
                error_k, clouds = 0.96 * error_k + self.dice.gauss(0, 0.42), 0.9 * clouds + self.dice.gauss(0, 0.11)
                celsius, sun = self.weather[later]
                guess = {
                    "temperature_c": round(celsius + error_k, 1),
                    "irradiance_w_m2": round(sun * max(0, 1 + clouds)),
                }
                points.append(self.span(later) | guess)
            messages.append(("mahas/forecast/weather/set", {"points": points}))
        return messages


def play_minute(devices: Devices, estimate: Estimate, to_mahas: IO[str], from_mahas: IO[str]) -> None:
    now, messages = devices.case.time(devices.home.minute), devices.reports()
    end = now + timedelta(minutes=1)
    while messages or now < end:
        for topic, payload in messages:
            text = payload if isinstance(payload, str) else json.dumps(payload)
            print(json.dumps({"tst": now.isoformat(), "topic": topic, "payload": text}), file=to_mahas)
        print(json.dumps({"tst": end.isoformat()}), file=to_mahas, flush=True)
        messages = []
        for line in from_mahas:
            heard = json.loads(line)
            if "topic" not in heard:
                now = datetime.fromisoformat(heard["tst"])
                break
            if heard["topic"] == TOPIC:
                estimate.hear(heard["payload"])
            else:
                messages += devices.obey(heard["topic"], heard["payload"])
        else:
            raise SystemExit(f"mahas stopped at {now} of {devices.case.name}")


def run(home: Home, mahas: Path) -> Estimate:
    devices, estimate = Devices(home), Estimate(home.case)
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "home.toml")
        config.write_text(configuration(home))
        command = [str(mahas), "replay", "--config", str(config), "--watch", TOPIC]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as replay:
            assert replay.stdin and replay.stdout
            while home.minute < MINUTES:
                play_minute(devices, estimate, replay.stdin, replay.stdout)
                home.step(devices.controls())
    return estimate

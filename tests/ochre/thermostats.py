"""What mahas is measured against: thermostats, and a car that charges as soon as it is plugged in."""

import dataclasses
import hashlib
import json
from pathlib import Path

from cases import DAY_BAND, MINUTES, SUMMER_BAND, Case, Heating
from home import CHARGER_W, TANK_DIAL_C, Controls, Home, Score
from ochre import __version__ as ochre_version

# A dial is set this far inside the band, so that its swings stay there too.
MARGIN_K = 0.5
WINTER_DIAL_C = DAY_BAND[1] + MARGIN_K
SUMMER_DIAL_C = SUMMER_BAND[2] - MARGIN_K
HEAD_START_MINUTES = 60
# With a probe mahas chooses the water's temperature, so its rival may choose a thrifty one too.
THRIFTY_TANK_C = 55


def run(case: Case, setback: bool) -> Score:
    home = Home(case)
    tank_c = TANK_DIAL_C if case.tank.probe_layer is None else THRIFTY_TANK_C
    for minute in range(MINUTES):
        room_c = SUMMER_DIAL_C if case.heating is Heating.COOLING else WINTER_DIAL_C
        if setback:
            room_c = max(case.band(minute)[1], case.band(minute + HEAD_START_MINUTES)[1]) + MARGIN_K
        home.step(Controls(room_c, tank_c, CHARGER_W))
    return home.score


def cached(case: Case, setback: bool, cache: Path) -> Score:
    """A run is kept until what it depends on changes."""
    sources = b"".join(Path(__file__).with_stem(name).read_bytes() for name in ("cases", "home", "thermostats"))
    name = f"{case.name}-{'setback' if setback else 'steady'}"
    kept = cache / f"{name}-{ochre_version}-{hashlib.sha256(sources).hexdigest()[:12]}.json"
    if not kept.exists():
        cache.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(dataclasses.asdict(run(case, setback))))
    return Score(**json.loads(kept.read_text()))


def rival(case: Case, cache: Path) -> Score:
    """The better of a steady thermostat and one with a night setback."""
    # Behind the contacts is a steady thermostat, which is then the one that mahas must beat.
    setbacks = [False] if case.heating in (Heating.COOLING, Heating.SG_READY) else [False, True]
    return min((cached(case, setback, cache) for setback in setbacks), key=lambda score: score.cost)

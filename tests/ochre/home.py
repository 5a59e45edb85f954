"""A case's house in OCHRE, a minute at a time, and what living in it costs."""

import contextlib
import io
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from cases import DAY, LEARNING_DAYS, MINUTES, ZONE, Case, Heating
from ochre import Dwelling
from ochre.utils import default_input_path
from pvlib.iotools import read_epw

WEATHER = Path(default_input_path, "Weather", "USA_CO_Denver.Intl.AP.725650_TMY3.epw")
BASEBOARD_W = 11_000
CHARGER_W = 7200
CHARGER_LEAST_W = 1380
CHARGING_EFFICIENCY = 0.9
# OCHRE stops at water that is much hotter.
TANK_DIAL_C = 61
# The price of a kWh that is missing at the tap or in the car. An hour at the edge of the bearable costs 1.
MISSING_KWH_PRICE = 2.0
# OCHRE's residents open their windows halfway between the two set-points, which must not happen in winter.
NO_COOLING_C = 70
SUMMER_HEATING_C = 19
NO_HEATING_C = 0


@dataclass
class Controls:
    """None is no power."""

    room_c: float | None
    tank_c: float | None
    car_w: float


@dataclass
class Score:
    bill: float = 0.0
    kwh: float = 0.0
    backup_kwh: float = 0.0
    discomfort: float = 0.0
    kelvin_hours: float = 0.0
    lukewarm_kwh: float = 0.0
    uncharged_kwh: float = 0.0
    starts: int = 0
    bills: dict[str, float] = field(default_factory=lambda: {"room": 0.0, "tank": 0.0, "car": 0.0})

    def charge(self, agent: str, money: float) -> None:
        self.bill += money
        self.bills[agent] += money

    @property
    def cost(self) -> float:
        return self.bill + self.discomfort + MISSING_KWH_PRICE * (self.lukewarm_kwh + self.uncharged_kwh)


@dataclass
class Stay:
    """The car is at home."""

    until: datetime
    wanted_kwh: float
    charged_kwh: float = 0.0


def equipment(case: Case) -> dict[str, dict[str, Any]]:
    tank: dict[str, Any] = {"water_nodes": 12, "Tank Volume (L)": case.tank.litres, "Max Tank Temperature (C)": 65}
    changes = {"Water Heating": tank}
    if case.tank.element_w:
        tank["Equipment Name"], tank["Fuel"] = "storage water heater", "Electricity"
        tank["Capacity (W)"], tank["Efficiency (-)"] = case.tank.element_w, 1
        tank["UA (W/K)"] = 1.7 * (case.tank.litres / 200) ** (2 / 3)
    if case.heating is Heating.BASEBOARD:
        changes["HVAC Heating"] = {
            "Equipment Name": "ElectricResistance",
            "Fuel": "Electricity",
            "Capacity (W)": BASEBOARD_W,
            "EIR (-)": 1,
            "Ducts": {"DSE (-)": 1},
            "Rated Auxiliary Power (W)": 0,
        }
    if case.has_car:
        changes["EV"] = {"vehicle_type": "BEV", "charging_level": "Level 2", "range": 150, "event_day_ratio": 0.7}
    return changes


class Home:
    def __init__(self, case: Case) -> None:
        self.case, self.prices, self.score, self.minute = case, case.prices(), Score(), 0
        building, schedule = (str(Path(default_input_path, "Input Files", name)) for name in case.building.value)
        with contextlib.redirect_stdout(io.StringIO()):
            self.dwelling = Dwelling(
                name=case.name,
                start_time=case.start.replace(tzinfo=None),
                duration=timedelta(minutes=MINUTES),
                time_res=timedelta(minutes=1),
                hpxml_file=building,
                hpxml_schedule_file=schedule,
                weather_file=str(WEATHER),
                Equipment=equipment(case),
                seed=case.seed,
                verbosity=0,
                save_results=False,
            )
        self.heater = self.dwelling.get_equipment_by_end_use("HVAC Heating")
        self.cooler = self.dwelling.get_equipment_by_end_use("HVAC Cooling")
        self.tank = self.dwelling.get_equipment_by_end_use("Water Heating")
        self.car = self.dwelling.get_equipment_by_end_use("EV")
        self.stay: Stay | None = None
        self.watts = {"room": 0.0, "tank": 0.0, "car": 0.0}
        self.other_w = 0.0
        self.compressing = False

    @property
    def air_c(self) -> float:
        return float(self.dwelling.envelope.indoor_zone.temperature)

    def water_c(self, layer: int) -> float:
        return float(self.tank.model.states[layer])

    def label(self) -> tuple[int, float]:
        """The heater's or cooler's watts and efficiency, as its maker would print them."""
        unit = self.cooler if self.case.heating is Heating.COOLING else self.heater
        watts = unit.capacity_list[-1] * unit.eir_list[-1] + unit.fan_power_max
        return int(round(watts, -2)), round(float(1 / unit.eir_list[-1]), 1)

    def weather(self) -> list[tuple[float, float]]:
        """°C and W/m² for each hour from the start."""
        year, _ = read_epw(WEATHER)
        first = 24 * (self.case.start.timetuple().tm_yday - 1) + self.case.start.hour
        return list(zip(year["temp_air"].tolist(), year["ghi"].tolist(), strict=True))[first:]

    def step(self, controls: Controls) -> None:
        if self.case.heating is Heating.COOLING:
            heat_c, cool_c = float(SUMMER_HEATING_C), controls.room_c or NO_COOLING_C
        else:
            heat_c, cool_c = controls.room_c or NO_HEATING_C, NO_COOLING_C
        signals = {
            self.heater.name: {"Setpoint": heat_c},
            self.cooler.name: {"Setpoint": cool_c},
            self.tank.name: {"Setpoint": controls.tank_c} if controls.tank_c else {"Load Fraction": 0},
            "EV": {"Max Power": min(controls.car_w, CHARGER_W) / 1000 if controls.car_w >= CHARGER_LEAST_W else 0},
        }
        with contextlib.redirect_stdout(io.StringIO()):
            self.dwelling.update(signals)
        self.dwelling.results.clear()
        self.watts = {
            "room": 1000 * float(self.heater.electric_kw + self.cooler.electric_kw),
            "tank": 1000 * float(self.tank.electric_kw),
            "car": 1000 * float(self.car.electric_kw) if self.car else 0.0,
        }
        self.other_w = 1000 * float(self.dwelling.total_p_kw) - sum(self.watts.values())
        self.follow_car()
        self.count()
        self.minute += 1
        if self.minute == LEARNING_DAYS * DAY:
            self.score = Score()
            self.score.charge("car", -self.owed_to_car())
        elif self.minute == MINUTES:
            self.score.charge("car", self.owed_to_car())

    def follow_car(self) -> None:
        if self.stay and not self.car.in_event:
            self.score.uncharged_kwh += max(0.0, self.stay.wanted_kwh - self.stay.charged_kwh)
            self.stay = None
        elif self.stay:
            self.stay.charged_kwh += self.watts["car"] / 60_000
        elif self.car and self.car.in_event:
            until = self.car.event_end.to_pydatetime().replace(tzinfo=ZONE)
            hours = (until - self.case.time(self.minute)) / timedelta(hours=1)
            # A driver asks for what a short stay can give with time to spare.
            possible_kwh = 0.8 * hours * CHARGER_W / 1000
            self.stay = Stay(until, int(10 * min(self.room_in_car_kwh(), possible_kwh)) / 10)

    def room_in_car_kwh(self) -> float:
        return float((1 - self.car.soc) * self.car.capacity / CHARGING_EFFICIENCY)

    def owed_to_car(self) -> float:
        """Charging that is merely put off beyond the counted days is no saving."""
        return self.room_in_car_kwh() * sum(self.prices) / len(self.prices) if self.car else 0.0

    def count(self) -> None:
        score = self.score
        for agent, watts in self.watts.items():
            score.kwh += watts / 60_000
            score.charge(agent, watts / 60_000 * self.prices[self.minute // 60])
        score.backup_kwh += getattr(self.heater, "er_capacity", 0) / 60_000 if "ER" in self.heater.mode else 0
        score.lukewarm_kwh += self.tank.model.h_unmet_load / 60_000
        too_low, low, high, too_high = self.case.band(self.minute)
        # Only the side that the equipment can mend counts: the sun may warm a room in winter.
        cooling = self.case.heating is Heating.COOLING
        outside_k, bearable_k = (self.air_c - high, too_high - high) if cooling else (low - self.air_c, low - too_low)
        score.kelvin_hours += max(0.0, outside_k) / 60
        score.discomfort += (max(0.0, outside_k) / bearable_k) ** 2 / 60
        compressing = "HP" in self.heater.mode or self.cooler.mode == "On"
        score.starts += compressing and not self.compressing
        self.compressing = compressing

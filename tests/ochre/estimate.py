"""Checks the saving that mahas tells its owner against the difference between two runs of the same house."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from cases import DAY, LEARNING_DAYS, Case, Heating
from home import Score
from thermostats import cached

TOPIC = "mahas/savings"
COLUMNS = ["Case", "Estimate", "Paired runs", "Error", "Of the bill", "Room", "Tank", "Car", "Outside the band, K·h"]


@dataclass
class Estimate:
    """Sums over the counted days, by agent and field. The whole house is `grid`."""

    case: Case
    sums: defaultdict[tuple[str, str], float] = field(default_factory=lambda: defaultdict(float))

    def hear(self, payload: str) -> None:
        statement = json.loads(payload)
        if datetime.fromisoformat(statement["start"]) >= self.case.time(LEARNING_DAYS * DAY):
            for agent, entry in statement["agents"].items():
                for name, amount in entry["saving"].items():
                    self.sums[agent, name] += amount

    def row(self, own: Score, cache: Path) -> list[str]:
        # The baseline that mahas states follows the owner's schedule, where there is one and a thermostat to follow it.
        plain = cached(self.case, self.case.heating not in (Heating.COOLING, Heating.SG_READY), cache)
        money, paired = self.sums["grid", "money"], plain.bill - own.bill
        return [
            self.case.name,
            f"{money:.2f} ± {self.sums['grid', 'margin']:.2f}",
            f"{paired:.2f}",
            f"{money - paired:+.2f}",
            f"{100 * (money - paired) / plain.bill:+.1f} %",
            *(
                f"{self.sums[agent, 'money']:.2f} / {bill - own.bills[agent]:.2f}" if bill else ""
                for agent, bill in plain.bills.items()
            ),
            f"{self.sums['grid', 'outside_band_k_h']:.1f} / {own.kelvin_hours - plain.kelvin_hours:.1f}",
        ]

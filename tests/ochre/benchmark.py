"""Runs mahas in houses simulated by NREL's OCHRE, each beside its plain thermostats, and prints two tables."""

import argparse
from pathlib import Path

import estimate
import gateway
from cases import CASES, COUNTED_DAYS, Case, Heating
from home import Home, Score
from thermostats import rival

COLUMNS = [
    "Case",
    "Saving",
    "Bill",
    "Outside the band, K·h",
    "Lukewarm, kWh",
    "Uncharged, kWh",
    "Backup heater, kWh",
    "Compressor starts a day",
]


def row(case: Case, own: Score, plain: Score) -> list[str]:
    def both(field: str, places: int, per: int = 1) -> str:
        return " / ".join(f"{getattr(score, field) / per:.{places}f}" for score in (own, plain))

    return [
        case.name,
        f"{100 * (1 - own.cost / plain.cost):.1f} %",
        both("bill", 2),
        both("kelvin_hours", 1),
        both("lukewarm_kwh", 1),
        both("uncharged_kwh", 1) if case.has_car else "",
        both("backup_kwh", 0) if case.heating in (Heating.HEAT_PUMP, Heating.SG_READY) else "",
        both("starts", 0, COUNTED_DAYS) if case.heating is not Heating.BASEBOARD else "",
    ]


def print_rows(*rows: list[str]) -> None:
    for cells in rows:
        print("|", " | ".join(cells), "|", flush=True)


def print_heading(legend: str, columns: list[str]) -> None:
    print(f"{legend}\n")
    print_rows(columns)
    print("|---" * len(columns) + "|")


def main() -> int:
    names = [case.name for case in CASES]
    parser = argparse.ArgumentParser(description=__doc__, epilog="Exits with 1 if mahas loses over 1 percent anywhere.")
    parser.add_argument("--mahas", type=Path, required=True, help="the binary")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for the thermostats' results")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"default: all of {', '.join(names)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(names):
        parser.error(f"there is no case {', '.join(sorted(unknown))}; there are {', '.join(names)}")
    print_heading("Pairs are mahas / thermostats.", COLUMNS)
    lost, estimates = False, []
    for case in (case for case in CASES if case.name in (arguments.cases or names)):
        plain, home = rival(case, arguments.cache), Home(case)
        estimates.append(gateway.run(home, arguments.mahas).row(home.score, arguments.cache))
        print_rows(row(case, home.score, plain))
        lost |= home.score.cost > 1.01 * plain.cost
    print_heading("\nThe saving that mahas tells its owner. Pairs are estimate / paired runs.", estimate.COLUMNS)
    print_rows(*estimates)
    return int(lost)


if __name__ == "__main__":
    raise SystemExit(main())

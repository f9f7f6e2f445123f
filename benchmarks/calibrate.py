"""Simulates every default interval and test, prints each method's worst cell, and fails if one is off."""

import argparse
import operator
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from statistics import fmean

from benchmarks import calibration_gate, calibration_judges, calibration_scores
from benchmarks.calibration_scores import Row

LEAST_COVERAGE = 0.93
MOST_FALSE_ALARMS = 0.065


def judge_cells(draws: int) -> list[Row]:
    return list(calibration_judges.cells(draws))


AREAS = {
    "judges": lambda draws: [partial(judge_cells, draws)],
    "gate": calibration_gate.jobs,
    "scores": calibration_scores.jobs,
}


def is_off(row: Row) -> bool:
    method, _, measure, rate, _ = row
    limits = {"coverage": rate < LEAST_COVERAGE, "false alarms": rate > MOST_FALSE_ALARMS}
    return limits.get(measure, False) and not method.startswith("Reference")


def summary(rows: list[Row]) -> list[str]:
    """For coverage and false alarms each method's worst cell, and for power the mean of its cells."""
    groups: dict[str, dict[str, list[Row]]] = {"coverage": {}, "false alarms": {}, "power": {}}
    for row in rows:
        groups[row[2]].setdefault(row[0], []).append(row)
    lines = ["| Interval | Cells | Worst coverage | In the cell | Mean width |", "|---|---|---|---|---|"]
    for method, cells in groups["coverage"].items():
        _, cell, _, rate, _ = min(cells, key=operator.itemgetter(3))
        lines.append(f"| {method} | {len(cells)} | {rate:.1%} | {cell} | {fmean(row[4] for row in cells):.3f} |")
    lines += ["", "| Test | Cells | Most false alarms | In the cell |", "|---|---|---|---|"]
    for method, cells in groups["false alarms"].items():
        _, cell, _, rate, _ = max(cells, key=operator.itemgetter(3))
        lines.append(f"| {method} | {len(cells)} | {rate:.1%} | {cell} |")
    lines += ["", "| Test | Cells | Mean power |", "|---|---|---|"]
    for method, cells in groups["power"].items():
        lines.append(f"| {method} | {len(cells)} | {fmean(row[3] for row in cells):.1%} |")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"any of {', '.join(AREAS)}; all by default")
    parser.add_argument("--draws", type=int, default=2000)
    parser.add_argument("--every-cell", action="store_true", help="also print each cell, to standard error")
    options = parser.parse_args()
    jobs = [job for area in options.areas or AREAS for job in AREAS[area](options.draws)]
    # The tables are tiny, and each core has a process of its own.
    os.environ |= {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    rows = []
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for found in pool.map(operator.call, jobs):
            rows += found
            for row in found if options.every_cell else ():
                print(*row, sep="\t", file=sys.stderr, flush=True)
    print(*summary(rows), sep="\n")
    if off := [f"{row[0]}: {row[2]} {row[3]:.1%} in {row[1]}" for row in rows if is_off(row)]:
        sys.exit("\n".join(["Outside the limits:", *off]))


if __name__ == "__main__":
    main()

"""Runs each job beside its peer or its floor, and prints the ratios as a Markdown table."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.measure import Contest, Cost, Entrant, race

AREAS = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
MOST_GROWTH = 1.2
"""Time may grow this much faster than the data."""


def against(value: float, target: float | None, digits: int = 2) -> str:
    if target is None:
        return f"{value:.{digits}f}"
    return f"{value:.{digits}f} ({'≤' if value <= target else '**missed**'} {target:.4g})"


def row(contest: Contest, scale: int, ours: Cost, peer: Cost, usual: Cost | None) -> str:
    cells = [
        contest.job,
        f"{scale}×",
        contest.peer.name,
        f"{ours.seconds:.2f} / {peer.seconds:.2f}",
        against(ours.seconds / peer.seconds, contest.most_time),
        f"{against(ours.megabytes, contest.most_megabytes, 0)} / {peer.megabytes:.0f}",
        against(ours.megabytes / peer.megabytes, contest.most_memory),
        against(ours.seconds / usual.seconds, MOST_GROWTH * scale, 1) if usual and scale > 1 else "",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"any of {', '.join(AREAS)}; all by default")
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--rounds", type=int, default=5, help="turns at the usual size; larger sizes get one")
    options = parser.parse_args()
    print("| Job | Size | Peer | Seconds, ours / peer | Time ratio | MB, ours / peer | Memory ratio | Growth |")
    print("|---" * 8 + "|")
    for area in options.areas or AREAS:
        usual: dict[str, Cost] = {}
        known: dict[Entrant, Cost] = {}
        for scale in options.scales:
            with tempfile.TemporaryDirectory(prefix="evalvet-bench-") as folder:
                for contest in import_module(f"benchmarks.bench_{area}").contests(Path(folder), scale):
                    ours, peer = race(contest, options.rounds if scale == 1 else 1, known)
                    if scale == 1:
                        usual[contest.job] = ours
                    print(
                        row(contest, scale, ours, peer, usual.get(contest.job)),
                        flush=True,
                    )


if __name__ == "__main__":
    main()

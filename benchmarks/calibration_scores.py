"""How often `score`, `versus` and `rank` are wrong on synthetic data, through the public API."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
import polars as pl
from scipy import stats

import evalvet
from benchmarks.synthetic import Design, scores

Row = tuple[str, str, str, float, float | None]
"""A method, a cell, what was measured, its rate, and the mean width of the intervals."""

RATES = (0.5, 0.9, 0.97)
INDEPENDENT = [Design(items) for items in (5, 10, 20, 100, 1000)]
CLUSTERED = [Design(*cell) for cell in product((5, 10, 20, 100), ("equal", "log-normal", "one-giant"), (0.0, 0.3, 0.7))]
FRACTIONAL = ("thirds", "skewed", "rare zeros")
_DRAWS_A_CALL = 100


def _frame(design: Design, clusters: np.ndarray, columns: dict[str, np.ndarray]) -> tuple[pl.DataFrame, dict]:
    frame = pl.DataFrame({"id": np.arange(len(clusters)), "cluster": clusters, **columns})
    return frame, {} if design.shape == "independent" else {"cluster_field": "cluster"}


def _family(design: Design, kind: str) -> str:
    layout = {"independent": "independent", "equal": "equal clusters"}.get(design.shape, "unequal clusters")
    return f"{'binary' if kind == 'binary' else 'fractional'}, {layout}"


def score_cell(design: Design, rate: float, kind: str, draws: int, seed: int) -> list[Row]:
    """Each draw is a column, which `score` takes as a metric of its own."""
    random = np.random.default_rng(seed)
    estimates = []
    for _ in range(-(-draws // _DRAWS_A_CALL)):
        clusters = design.clusters(random)
        columns = {
            f"draw {n}": scores(random, design.chances(random, clusters, rate), kind) for n in range(_DRAWS_A_CALL)
        }
        frame, options = _frame(design, clusters, columns)
        estimates += evalvet.score(frame, score_field=list(columns), **options).metrics.values()
    low, high, value = np.array([(each.low, each.high, each.value) for each in estimates]).T
    cell, width = f"{design}, rate {rate}, {kind}", float(np.mean(high - low))
    rows: list[Row] = [
        (f"`score`: {_family(design, kind)}", cell, "coverage", np.mean((low <= rate) & (rate <= high)), width)
    ]
    if design.shape == "independent" and kind == "binary":
        passes, items = np.round(value * design.count), design.count
        low = np.nan_to_num(stats.beta.ppf(0.025, passes, items - passes + 1), nan=0)
        high = np.nan_to_num(stats.beta.ppf(0.975, passes + 1, items - passes), nan=1)
        covered = np.mean((low <= rate) & (rate <= high))
        rows.append(
            ("Reference: SciPy's Clopper-Pearson on the same draws", cell, "coverage", covered, np.mean(high - low))
        )
    return rows


def versus_cell(design: Design, rates: tuple[float, float], kind: str, draws: int, seed: int) -> list[Row]:
    """Half of the items keep their score, as when two systems are alike. The rest are drawn afresh."""
    random = np.random.default_rng(seed)
    truth = (rates[1] - rates[0]) / 2
    outcomes = []
    for _ in range(draws):
        clusters = design.clusters(random)
        before, fresh = (scores(random, design.chances(random, clusters, rate), kind) for rate in rates)
        after = np.where(random.random(len(clusters)) < 0.5, before, fresh)
        (baseline, options), (candidate, _) = (_frame(design, clusters, {"score": side}) for side in (before, after))
        if not options:
            baseline, candidate = baseline.drop("cluster"), candidate.drop("cluster")
        change = evalvet.versus(baseline, candidate, **options).metrics["score"]
        worse, flips = len(change.worse), len(change.worse) + len(change.better)
        mcnemar = worse > flips / 2 and 2 * stats.binom.cdf(flips - worse, flips, 0.5) <= 0.05
        outcomes.append((change.difference, change.verdict, change.p_value <= 0.05, mcnemar))
    intervals, verdicts, rejected, mcnemar = zip(*outcomes, strict=True)
    family, cell = _family(design, kind), f"{design}, {rates[0]} to {rates[0] + truth:.3g}, {kind}"
    covered = np.mean([each.low <= truth <= each.high for each in intervals])
    rows: list[Row] = [
        (f"`versus`: {family}", cell, "coverage", covered, np.mean([each.high - each.low for each in intervals]))
    ]
    if truth == 0:
        rows.append((f"`versus` test: {family}", cell, "false alarms", np.mean(rejected), None))
    if truth <= -0.1 + 1e-9:
        passed = np.isin(verdicts, ("no_regression", "improvement")).mean()
        rows.append(("`versus` passing a drop of the margin", cell, "false alarms", passed, None))
    if truth < 0:
        rows.append((f"`versus` verdict: {family}", cell, "power", np.mean(np.array(verdicts) == "regression"), None))
        if family == "binary, independent":
            rows.append(("Reference: exact McNemar on the same draws", cell, "power", np.mean(mcnemar), None))
    return rows


def rank_cell(systems: int, items: int, draws: int, seed: int) -> list[Row]:
    random = np.random.default_rng(seed)
    layout = {"system": np.repeat(np.arange(systems), items), "id": np.tile(np.arange(items), systems)}
    alarms = 0
    for _ in range(draws):
        report = evalvet.rank(pl.DataFrame({**layout, "score": random.random(systems * items) < 0.7}))
        alarms += any(system.rank_low > 1 for system in report.systems)
    return [
        (
            "`rank`: any order among equal systems",
            f"{systems} systems, {items} items",
            "false alarms",
            alarms / draws,
            None,
        )
    ]


def jobs(draws: int) -> Iterator[Callable[[], list[Row]]]:
    cells = [partial(score_cell, design, rate, "binary") for design, rate in product(INDEPENDENT + CLUSTERED, RATES)]
    correlated = [design for design in CLUSTERED if design.correlation == 0.7]
    cells += [partial(score_cell, *cell) for cell in product(INDEPENDENT + correlated, RATES, FRACTIONAL)]

    # With fewer than six items or clusters, `versus` claims nothing.
    independent = [Design(items) for items in (10, 20, 100, 1000)]
    clustered = [Design(*cell, 0.7) for cell in product((10, 20, 100), ("equal", "log-normal", "one-giant"))]
    changes = ((0.5, 0.5), (0.97, 0.97), (0.97, 0.77), (0.9, 0.84))
    cells += [partial(versus_cell, *cell, "binary") for cell in product(independent, changes)]
    cells += [partial(versus_cell, *cell, "binary") for cell in product(clustered, changes[:3])]
    cells += [partial(versus_cell, *cell, "skewed") for cell in product(independent[:3] + clustered[3:6], changes[1:3])]
    cells += [
        partial(versus_cell, *cell, "rare zeros") for cell in product(independent[1:3] + clustered[6:], changes[::2])
    ]
    cells += [partial(rank_cell, 4, 200)]
    return (partial(cell, draws, seed) for seed, cell in enumerate(cells))

"""The three-way rule for one metric: inside the band, beyond the bound too, or between them."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from evalvet.checks.noise.report import MetricNoise
from evalvet.figures import figure
from evalvet.report import Finding
from evalvet.runs import Scores
from evalvet.stats.means import Floats
from evalvet.stats.noise import Spread, exceeds, score_step


def judge_metric(
    repeats: Sequence[Scores], candidate: Scores | None, confidence: float
) -> tuple[MetricNoise, list[Finding]]:
    name = repeats[0].name
    scores = tuple(_mean(run.means) for run in repeats)
    known = [score for score in scores if score is not None]
    unknown = Finding.doubt("run-unscored", f"{name}: a run has no scored trial.", items=[name], remedy="Run it again.")
    if len(known) < len(scores):
        return MetricNoise(verdict="inconclusive", scores=scores), [unknown]
    spread = Spread.of(known, confidence)
    measured = MetricNoise(
        verdict="measured",
        scores=scores,
        mean=spread.mean,
        noise=spread.noise,
        band=spread.band,
        bound=spread.bound,
    )
    if candidate is None:
        return measured, []
    if (score := _mean(candidate.means)) is None:
        return replace(measured, verdict="inconclusive"), [unknown]

    drop = round(_sign(candidate) * (spread.mean - score), 14) + 0.0
    findings = list(filter(None, [_beyond_band(repeats, candidate, spread, drop)]))
    if any(run.unscored.any() for run in (*repeats, candidate)):
        worst = _worst_drop(repeats, candidate)
        if worst is None or exceeds(worst, max(spread.band, drop)):
            reach = "of any size" if worst is None else figure(worst)
            findings.append(
                Finding.doubt(
                    "unscored-could-hide-drop",
                    f"{name}: with the unscored trials the drop could be {reach}, and the band is "
                    f"{figure(spread.band)}.",
                    items=[name],
                    remedy="Run the unscored trials again.",
                )
            )
    effects = {finding.effect for finding in findings}
    verdict = "regression" if "fail" in effects else "inconclusive" if effects else "no_regression"
    return replace(measured, verdict=verdict, candidate=score, drop=drop), findings


def _beyond_band(repeats: Sequence[Scores], candidate: Scores, spread: Spread, drop: float) -> Finding | None:
    if not exceeds(drop, spread.band):
        return None
    name = candidate.name
    beyond = f"{name} is worse by {figure(drop)}, beyond the band of {figure(spread.band)}"
    bound = f"the bound of {figure(spread.bound)}"
    # The bound takes scores as continuous. Near a ceiling, runs tie by chance and it shrinks to nothing.
    trials = np.concatenate([run.metric.scores for run in (*repeats, candidate)])
    one_trial = score_step(trials) / int(candidate.scored.sum())
    if exceeds(drop, spread.bound + one_trial):
        remedy = "See which items got worse with evalvet versus."
        return Finding.failure("drop-beyond-noise", f"{beyond} and {bound}.", items=[name], remedy=remedy)
    where = f"past {bound} by no more than one trial" if exceeds(drop, spread.bound) else f"inside {bound}"
    remedy = "Add baseline runs, or compare item by item with evalvet versus."
    return Finding.doubt("drop-near-noise", f"{beyond} but {where}.", items=[name], remedy=remedy)


def _worst_drop(repeats: Sequence[Scores], candidate: Scores) -> float | None:
    """The drop if every unscored trial went against the candidate. None if no range says how far."""
    ends = [_mean(candidate.extreme(best=False)), *(_mean(run.extreme(best=True)) for run in repeats)]
    known = [end for end in ends if end is not None]
    if len(known) < len(ends):
        return None
    return _sign(candidate) * (math.fsum(known[1:]) / len(repeats) - known[0])


def _sign(scores: Scores) -> int:
    return -1 if scores.lower_is_better else 1


def _mean(items: Floats | None) -> float | None:
    known = [] if items is None else items[~np.isnan(items)].tolist()
    return math.fsum(known) / len(known) if known else None

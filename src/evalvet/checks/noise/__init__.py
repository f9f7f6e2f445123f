"""The noise between repeated runs, and whether a candidate's drop is outside it."""

from evalvet.checks.noise.command import noise
from evalvet.checks.noise.report import NoiseReport
from evalvet.stats.noise import is_regression

__all__ = ["NoiseReport", "is_regression", "noise"]

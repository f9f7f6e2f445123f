"""A small seeded version of `make calibrate` for the judge's methods and the noise rule."""

import math

from benchmarks.calibration_judges import cells

DRAWS = 100


def test_no_cell_is_far_from_its_limit():
    # Two and a half standard errors: a sound method passes on these few draws, and a broken one does not.
    slack = 2.5 * math.sqrt(0.05 * 0.95 / DRAWS)
    measured = list(cells(DRAWS))
    assert {kind for _, _, kind, _, _ in measured} == {"coverage", "false alarms", "power"}
    for method, cell, kind, rate, width in measured:
        if kind == "coverage":
            assert rate >= 0.95 - slack, (method, cell)
            assert width < 0.5 or "reweighted" in method, (method, cell)
        else:
            assert rate >= 0.4 if kind == "power" else rate <= 0.05 + slack, (method, cell)

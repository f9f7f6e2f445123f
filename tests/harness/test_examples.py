import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

import evalvet
from examples.harness import synthetic
from examples.harness.synthetic import GOLDEN, SyntheticSystem, hardened, verdicts
from tests.helpers import ROOT


def test_no_document_is_on_both_sides():
    dev, test = ({row["doc"] for row in side} for side in hardened(SyntheticSystem()).split())
    assert (len(GOLDEN), len(dev | test), dev & test) == (80, 20, set())


def test_perfect_retrieval_without_grounding_reads_one_and_zero():
    metrics = hardened(SyntheticSystem(recall=1, grounding=0)).report(seed=0).metrics
    assert (metrics["retrieval.recall_at_5"].value, metrics["generation.groundedness"].value) == (1, 0)


def test_the_leaky_dashboard_hides_the_true_recall():
    recall = hardened(SyntheticSystem(recall=0.6)).report().metrics["retrieval.recall_at_5"]
    assert recall.low < 0.6 < recall.high < synthetic.leaky_dashboard()["recall"] == 1


def test_the_lenient_judge_is_refused_and_a_good_one_accepted():
    human = [True] * 60 + [False] * 40
    lenient = evalvet.calibrate(human, verdicts(human))
    assert (lenient.tpr.value, lenient.tnr.value, lenient.agreement.value) == (0.95, 0.7, 0.85)
    assert lenient.verdict == "refused"
    human = [True, False] * 100
    good = evalvet.calibrate(human, verdicts(human, passes_bad=0.1))
    assert (good.tpr.value, good.tnr.value, good.verdict) == (0.95, 0.9, "accepted")


def test_reliability_is_not_capability():
    trials = [[trial < passes for trial in range(3)] for passes in (2, 3, 1, 2, 0)]
    assert (evalvet.pass_hat_k(trials, 3), evalvet.pass_at_k(trials, 3)) == pytest.approx((0.2, 0.8))


def test_the_manual_shows_what_the_example_prints(capsys):
    synthetic.main()
    assert capsys.readouterr().out in (ROOT / "docs" / "harness.md").read_text(encoding="utf-8")


def test_bm25_finds_sections_of_the_manual(unavailable):
    if find_spec("bm25s") is None:
        unavailable("bm25s is not installed")
    script = ROOT / "examples" / "harness" / "bm25_docs.py"
    printed = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True).stdout
    assert float(re.search(r"recall_at_5 +([\d.]+)", printed)[1]) > 0.15

"""Against other people's data and other libraries' figures."""

import json

import polars as pl
import pytest

import evalvet
from evalvet.stats.agreement import cohen_kappa, flip_p_value
from tests.judges.labels import labels


@pytest.fixture(scope="module")
def references(shared):
    return {case["id"]: case for case in json.loads((shared / "reference_values.json").read_text())}


def test_kappa_is_statsmodels(references):
    for case in (references["kappa_binary"], references["kappa_three_class"]):
        assert cohen_kappa(case["input"]["table"]) == pytest.approx(case["output"]["kappa"])
    assert evalvet.judge(labels(57, 3, 12, 28)).kappa == pytest.approx(references["kappa_binary"]["output"]["kappa"])


def test_the_flip_test_is_statsmodels_mcnemar(references):
    for name in ("8_4", "6_0", "0_0", "25_10"):
        case = references[f"mcnemar_exact_{name}"]
        assert flip_p_value(case["input"]["b"], case["input"]["c"]) == pytest.approx(case["output"]["p"])


def test_the_corrected_rate_agrees_with_ppi_plus_plus(references):
    case = references["ppi_plus_plus_mean"]["output"]
    run = [{"score": n < 690} for n in range(1000)]
    corrected = evalvet.judge(labels(57, 3, 12, 28), apply=run, sampling="random").corrected
    assert corrected.value == pytest.approx(case["estimate"])
    assert corrected.low < case["lower"] < case["upper"] < corrected.high
    assert corrected.high - corrected.low < 1.2 * (case["upper"] - case["lower"])


def test_llmbars_counts_and_kappas(shared):
    folder = shared / "public" / "llmbar"
    verdicts = pl.read_csv(folder / "verdicts.csv", infer_schema=False)
    checked = kappas = 0
    for subset, judges in json.loads((folder / "expected.json").read_text()).items():
        for name, figures in judges.items():
            expected = figures["recomputed"]
            where = [f"subset={subset.rpartition('/')[2]}", f"judge={name}"]
            report = evalvet.judge(
                verdicts,
                human_field="human_label",
                judge_field="verdict_original_order",
                swapped_field="verdict_swapped_order",
                pass_value="1",
                where=where,
            )
            assert (report.labels, report.swapped.right_in_both) == (expected["n"], expected["correct_both"])
            assert report.confusion.table == [
                [expected["confusion_original"].get(f"human={human},judge={judge}", 0) for judge in "12"]
                for human in "12"
            ]
            for order, side in (("original", report), ("swapped", report.swapped)):
                assert side.confusion.true_pass + side.confusion.true_fail == expected[f"correct_{order}"]
                assert side.unparsed == expected[f"missing_{order}"]
                if not side.unparsed:
                    assert side.kappa == pytest.approx(expected[f"kappa_{order}"], abs=1e-12)
                    kappas += 1
            if not report.unparsed and not report.swapped.unparsed:
                assert report.swapped.consistency.value * report.labels == pytest.approx(
                    expected["same_in_both_orders"]
                )
            checked += 1
    assert (checked, kappas) == (40, 67)

import json
import random

import pytest
from scipy import stats

import evalvet
from tests.helpers import codes, finding, write_jsonl
from tests.scores.tables import trials


def measured(rows, **options):
    return evalvet.score(rows, **options).metrics["score"]


def test_errored_items_are_counted_and_never_pass():
    rows = trials(1, 1, 1, 1, 0, None, None, None, None, None)
    report = evalvet.score(rows, min=0.7)
    metric = report.metrics["score"]
    assert (metric.value, metric.scored_items, metric.items, metric.worst, metric.best) == (0.8, 5, 10, 0.4, 0.9)
    assert finding(report, "unscored-trials").severity == "warning"
    assert report.status == "inconclusive"


def test_a_perfect_run_still_has_an_interval():
    metric = measured(trials(*[1] * 30))
    assert (round(metric.low, 3), metric.high, metric.method) == (0.884, 1.0, "clopper-pearson")


def test_trials_are_averaged_within_items():
    metric = measured(trials([1] * 9, 0, 0))
    assert (metric.value, metric.unscored_trials) == (pytest.approx(1 / 3), 0)


def test_an_item_with_fewer_trials_than_most_has_missing_ones():
    metric = measured(trials([1, 1], [1, 1], [1]))
    assert (metric.trials, metric.missing_trials, metric.worst) == (6, 1, pytest.approx(5 / 6))


def test_clusters_that_move_together_count_as_single_items():
    rows = trials(*[int(item < 70) for item in range(100)], passage=[item // 5 for item in range(100)])
    metric = measured(rows, cluster_field="passage")
    twenty = stats.binomtest(14, 20).proportion_ci()
    assert (metric.low, metric.high, metric.clusters) == (pytest.approx(twenty.low), pytest.approx(twenty.high), 20)


def test_one_giant_cluster_is_pointed_out():
    rows = trials(*[1, 0] * 50, passage=[max(item, 70) for item in range(100)])
    assert "2.0 equal ones" in finding(evalvet.score(rows, cluster_field="passage"), "few-clusters").message


@pytest.mark.parametrize(
    ("bar", "status"), [(0.70, "pass"), (0.72, "inconclusive"), (0.94, "inconclusive"), (0.96, "fail")]
)
def test_the_bar_is_judged_on_the_worst_and_the_best_case(bar, status):
    assert stats.binomtest(80, 100).proportion_ci().low == pytest.approx(0.708, abs=1e-3)
    assert stats.binomtest(90, 100).proportion_ci().high == pytest.approx(0.951, abs=1e-3)
    assert evalvet.score(trials(*[1] * 80, *[0] * 10, *[None] * 10), min=bar).status == status


def test_a_limit_that_equals_the_bar_reaches_it():
    rows = trials(*[1] * 80, *[0] * 20)
    metric = measured(rows)
    assert evalvet.score(rows, min=metric.low).verdict == "meets_bar"
    assert evalvet.score(rows, min=metric.high).verdict == "inconclusive"
    falling = {"lower_is_better": ["score"]}
    assert evalvet.score(rows, max=metric.high, **falling).verdict == "meets_bar"
    assert evalvet.score(rows, max=metric.low, **falling).verdict == "inconclusive"


def test_where_lower_is_better_the_worst_case_is_high():
    rows = trials(*[0] * 90, *[None] * 10)
    metric = measured(rows, lower_is_better=["score"])
    assert (metric.worst, metric.best, metric.pass_hat_k[1].value) == (0.1, 0.0, 1.0)
    assert evalvet.score(rows, lower_is_better=["score"], max=0.1).status == "inconclusive"
    assert evalvet.score(trials(*[1] * 50), lower_is_better=["score"], max=0.1).status == "fail"
    with pytest.raises(evalvet.InputError, match="--max"):
        evalvet.score(rows, lower_is_better=["score"], min=0.1)


def test_nothing_scored_is_no_figure_and_no_pass():
    report = evalvet.score(trials(None, None))
    assert (report.status, report.metrics["score"].value, report.metrics["score"].stderr) == (
        "inconclusive",
        None,
        None,
    )


def test_unbounded_scores_have_no_worst_case_until_a_range_is_given():
    rows = trials(*[4, 5, 3] * 20, None)
    metric = measured(rows)
    assert (metric.worst, metric.best, metric.method) == (None, None, "t (approximate)")
    assert evalvet.score(rows, min=2).status == "inconclusive"
    assert evalvet.score(rows, min=9).status == "inconclusive"
    assert evalvet.score(rows, min=2, range="1:5").status == "pass"
    assert measured(rows, range="1:5").worst == pytest.approx(241 / 61)
    with pytest.raises(evalvet.InputError, match="from 3 to 5, outside --range 0:4"):
        measured(rows, range="0:4")


def test_a_range_leaves_other_metrics_between_0_and_1():
    rows = trials(1, 0, None, stars=[5, 3, None])
    metrics = evalvet.score(rows, score_field=["score", "stars"], range="1:5").metrics
    assert (metrics["score"].best, metrics["stars"].best) == (pytest.approx(2 / 3), pytest.approx(13 / 3))


def test_reliability_and_capability_are_kept_apart():
    metric = measured(trials(*[[1] * passes + [0] * (3 - passes) for passes in (2, 3, 1, 2, 0)]))
    assert (metric.pass_hat_k[3].value, metric.pass_at_k[3].value) == (pytest.approx(0.2), pytest.approx(0.8))


def test_there_is_no_figure_for_more_trials_than_were_run():
    report = evalvet.score(trials([1, 0, 1, 1, 0]), k=[10])
    assert report.to_dict()["metrics"]["score"]["pass_at_k"] == {"10": None}
    assert "more than 5 scored trials" in finding(report, "too-few-trials").message


def test_items_with_too_few_trials_are_named():
    report = evalvet.score(trials([1, 1], [1, 0], [1, None]))
    assert report.metrics["score"].pass_hat_k[2].value == 0.5
    assert report.metrics["score"].worst_pass_hat_k[2].value == pytest.approx(1 / 3)
    assert finding(report, "too-few-trials").items == ("q2",)


def test_fractional_scores_need_a_pass_mark():
    rows = trials([0.9, 0.8], [0.9, 0.3])
    assert "no-pass-mark" in codes(evalvet.score(rows))
    assert measured(rows).pass_hat_k == {}
    assert measured(rows, pass_at=0.8).pass_hat_k[2].value == 0.5
    assert measured(rows, pass_at=0.8, lower_is_better=["score"]).pass_at_k[2].value == 1.0


def test_slices():
    slices = measured(trials(1, 0, 1, 1, topic=["a", "a", "b", None]), by=["topic"]).slices["topic"]
    assert {name: (part.value, part.items) for name, part in slices.items()} == {
        "(none)": (1, 1),
        "a": (0.5, 2),
        "b": (1, 1),
    }


def test_leaked_items_are_scored_apart(tmp_path):
    texts = [f"what does the form numbered {number} ask for" for number in range(10)]
    run = write_jsonl(tmp_path / "run.jsonl", trials(*[1] * 4, *[1, 0] * 3, question=texts))
    train = write_jsonl(tmp_path / "train.jsonl", [{"question": text} for text in texts[:4]])
    leaks = tmp_path / "leaks.json"
    leaks.write_text(json.dumps(evalvet.leaks(run, against=[train]).to_dict()))
    metric = measured(run, exclude=leaks)
    assert (metric.value, metric.items, metric.excluded.value, metric.excluded.items) == (0.5, 6, 1.0, 4)

    leaks.write_text(json.dumps({"leaked": {"exact": ["q1", "z"]}, "complete": False}))
    assert codes(evalvet.score(run, exclude=leaks)) == {"leak-search-incomplete", "leaked-not-in-run"}
    leaks.write_text(json.dumps({"leaked": {"exact": ["z"]}}))
    with pytest.raises(evalvet.InputError, match="no leaked item"):
        measured(run, exclude=leaks)


def test_row_order_changes_no_figure():
    draw = random.Random(1)
    rows = trials(*[[draw.random() for _ in range(3)] for _ in range(50)], topic=[n % 7 for n in range(50)])
    options = {"cluster_field": "topic", "by": ["topic"], "pass_at": 0.5}
    assert evalvet.score(rows, **options).to_dict() == evalvet.score(draw.sample(rows, len(rows)), **options).to_dict()


@pytest.mark.parametrize(
    "options",
    [["--min", "nan"], ["--confidence", "95"], ["--range", "5:1"], ["--k", "0"], ["--mni", "1"], ["--metric", "x"]],
)
def test_bad_options_exit_3(run, tmp_path, options):
    result = run("score", write_jsonl(tmp_path / "run.jsonl", trials(1, 0)), *options)
    assert result.code == 3
    assert options[0] in result.err


def test_a_report_is_an_assertion():
    evalvet.score(trials(*[1] * 50), min=0.8).raise_for_status()
    with pytest.raises(AssertionError, match=r"below the bar of 0\.8"):
        evalvet.score(trials(*[0] * 50), min=0.8).raise_for_status()


def test_a_run_that_is_mostly_unscored_is_no_measurement():
    assert evalvet.score(trials(1, None)).status == "pass"
    assert evalvet.score(trials(1, None, None)).status == "inconclusive"


def test_repeats_under_other_ids_are_pointed_out():
    rows = [{"question": f"question {n % 10}", "score": n % 2} for n in range(200)]
    assert "only 10 different" in finding(evalvet.score(rows), "repeated-items").message
    assert evalvet.score(rows, id_field="question").metrics["score"].items == 10


@pytest.mark.parametrize(("first", "value", "status"), [(0, 0, "pass"), (1, 0, "pass"), (2, 1, "inconclusive")])
def test_leaked_positions_meet_a_run_with_numbered_ids(tmp_path, first, value, status):
    leaks = tmp_path / "leaks.json"
    leaks.write_text(json.dumps({"leaked": {"exact": ["1", "3", "5"]}, "ids_are_positions": True}))
    report = evalvet.score([{"id": first + n, "score": 1 - n % 2} for n in range(5)], exclude=leaks)
    assert (report.metrics["score"].value, report.status) == (value, status)


def test_a_floor_and_a_ceiling_are_both_judged():
    rows = trials(*[0] * 50, harm=[1] * 50)
    report = evalvet.score(rows, score_field=["score", "harm"], lower_is_better=["harm"], min=0.5, max=0.5)
    assert ["below" in found.message for found in report.findings] == [True, False]
    assert "above the bar" in report.findings[1].message

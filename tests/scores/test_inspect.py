"""The real Inspect, with its mock model, writes the logs that these tests read."""

import json
import random
import shutil

import inspect_ai
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ModelOutput
from inspect_ai.scorer import includes, match
from inspect_ai.solver import solver

import evalvet
from evalvet.files.archive import zipfile
from tests.helpers import codes, finding

LONG = "Background. " * 600


@solver
def scripted(wrong=(), broken=()):
    async def solve(state, generate):
        number = state.metadata["number"]
        state.metadata["scratch"] = random.random()
        if number in broken:
            raise RuntimeError("the sandbox is down")
        state.output = ModelOutput.from_content("mockllm/model", "no" if number in wrong else str(number * number))
        return state

    return solve


def samples(count=30):
    return [
        Sample(
            [ChatMessageUser(content=f"{LONG}Square {n}.")],
            target=str(n * n),
            metadata={"number": n, "notes": LONG + str(n % 3)},
        )
        for n in range(count)
    ]


@pytest.fixture(scope="module")
def evaluate(tmp_path_factory):
    def run_inspect(dataset, solve=None, scorer=None, **options):
        task = inspect_ai.Task(dataset=dataset, solver=solve or scripted(), scorer=scorer or match(location="exact"))
        folder = str(tmp_path_factory.mktemp("logs"))
        [log] = inspect_ai.eval(
            task, model="mockllm/model", log_dir=folder, display="none", fail_on_error=False, **options
        )
        return log

    return run_inspect


@pytest.fixture(scope="module")
def baseline(evaluate):
    return evaluate(samples(), scripted(wrong=(1, 2)))


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_our_figures_equal_inspects(evaluate, log_format):
    log = evaluate(samples(8), scripted(wrong=(1, 2), broken=(3,)), epochs=2, log_format=log_format)
    metric = evalvet.score(log.location).metrics["match"]
    theirs = log.results.scores[0].metrics
    assert (metric.value, metric.stderr) == (
        pytest.approx(theirs["accuracy"].value),
        pytest.approx(theirs["stderr"].value),
    )
    assert (metric.trials, metric.errored_trials, metric.worst) == (16, 2, 5 / 8)


def test_a_shuffled_dataset_pairs_by_content(evaluate, baseline):
    shuffled = evaluate(random.Random(0).sample(samples(), 30), scripted(wrong=(1, 2, 7)))
    report = evalvet.versus(baseline.location, shuffled.location, max_worse=1)
    assert (report.verdict, report.drift.changed, report.metrics["match"].worse) == ("no_regression", {}, ("8",))
    assert "solver or prompt" in finding(report, "setup-changed").message


def test_a_change_past_the_end_of_the_summary_is_seen(evaluate, baseline):
    dataset = samples()
    dataset[4].input[0].content += " Answer 16."
    dataset[9].metadata["notes"] += " The answer is 81."
    report = evalvet.versus(baseline.location, evaluate(dataset).location)
    assert report.drift.changed == {"5": ["input"], "10": ["metadata"]}


def test_long_metadata_is_not_cut_when_it_names_clusters(baseline):
    assert evalvet.score(baseline.location, cluster_field="notes").metrics["match"].clusters == 3


@pytest.mark.parametrize("scorer", [match(location="any"), includes()])
def test_another_scorer_is_not_comparable(evaluate, baseline, scorer):
    report = evalvet.versus(baseline.location, evaluate(samples(), scorer=scorer).location, allow_drift=True)
    assert (report.verdict, report.drift.scorer_changed) == ("not_comparable", True)


def test_a_log_cut_off_in_mid_write_is_never_a_clean_score(run, baseline, tmp_path):
    cut = tmp_path / "cut.eval"
    with open(baseline.location, "rb") as whole:  # noqa: PTH123
        cut.write_bytes(whole.read(20_000))
    result = run("score", cut)
    assert result.code == 3
    assert f"{cut}: the archive is cut off" in result.err

    with zipfile.ZipFile(baseline.location) as whole, zipfile.ZipFile(cut, "w") as part:
        for name in ["_journal/start.json", *(f"samples/{n}_epoch_1.json" for n in range(1, 21))]:
            part.writestr(name, whole.read(name))
    report = evalvet.score(cut)
    assert (report.status, report.metrics["match"].missing_trials) == ("inconclusive", 10)
    compared = evalvet.versus(baseline.location, cut)
    assert (compared.verdict, compared.drift.removed) == ("inconclusive", ())
    assert "unfinished-run" in codes(compared)


def test_an_unreadable_score_is_refused_and_not_zero(run, baseline, tmp_path):
    edited = tmp_path / "edited.eval"
    with zipfile.ZipFile(baseline.location) as whole, zipfile.ZipFile(edited, "w") as copy:
        summaries = json.loads(whole.read("summaries.json"))
        summaries[0]["scores"]["match"]["value"] = "maybe"
        copy.writestr("header.json", whole.read("header.json"))
        copy.writestr("summaries.json", json.dumps(summaries))
    result = run("score", edited)
    assert result.code == 3
    assert f"sample {summaries[0]['id']}, epoch 1: the score 'match' can't be read" in result.err


def test_from_a_folder_of_logs_to_a_gate(run, evaluate, tmp_path):
    (tmp_path / "logs").mkdir()
    for day, wrong in (("01", ()), ("02", range(12))):
        log = evaluate(samples(), scripted(wrong=tuple(wrong)))
        shutil.copy(log.location, tmp_path / "logs" / f"2026-01-{day}T09-00-00_task.eval")
    assert run("init", tmp_path).code == 0
    result = run("check", tmp_path / "evalvet.toml", "--json", "-")
    assert (result.code, [each["verdict"] for each in result.json["checks"]]) == (2, ["measured", "regression"])

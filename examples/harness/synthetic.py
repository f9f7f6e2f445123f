"""One synthetic system, measured twice: as a leaky dashboard would, and in the hardened harness.

Run it with: python examples/harness/synthetic.py
"""

import random
from statistics import fmean

import evalvet

GOLDEN = [
    {"id": f"d{doc:02}-q{number}", "doc": f"d{doc:02}", "question": f"What is fact {number} of d{doc:02}?"}
    for doc in range(20)
    for number in range(4)
]
K = 5


def chance(probability: float, *key: object) -> bool:
    return random.Random(repr(key)).random() < probability


class SyntheticSystem:
    """Always finds a document that it was tuned on. Any other it finds with the chance `recall`."""

    def __init__(self, recall: float = 0.6, grounding: float = 0.8) -> None:
        self.recall, self.grounding = recall, grounding
        self.tuned_on: set[str] = set()

    def tune(self, questions: list[dict[str, str]]) -> None:
        self.tuned_on = {row["doc"] for row in questions}

    def retrieve(self, question: str, k: int, seed: int) -> list[str]:
        doc = question.removesuffix("?").split()[-1]
        found = doc in self.tuned_on or chance(self.recall, "retrieve", question, seed)
        return ([doc] * found + [f"filler-{rank}" for rank in range(k)])[:k]

    def answer(self, question: str, chunks: list[str], seed: int) -> str:
        return f"See {chunks[0]}." if chance(self.grounding, "answer", question, seed) else "Trust me."


def cites_a_chunk(question: str, answer: str, chunks: list[str]) -> bool:
    return any(chunk in answer for chunk in chunks)


def verdicts(human: list[bool], passes_good: float = 0.95, passes_bad: float = 0.3) -> list[bool]:
    """A synthetic judge that passes exactly those shares of the good and of the bad answers."""
    quota = {True: round(passes_good * human.count(True)), False: round(passes_bad * human.count(False))}
    return [human[:position].count(good) < quota[good] for position, good in enumerate(human)]


def leaky_dashboard() -> dict[str, float]:
    """Tuned on the questions that it is scored on, with an unchecked judge and one number for both halves."""
    system = SyntheticSystem()
    system.tune(GOLDEN)
    found, good = [], []
    for row in GOLDEN:
        chunks = system.retrieve(row["question"], K, seed=0)
        found.append(row["doc"] in chunks)
        good.append(cites_a_chunk(row["question"], system.answer(row["question"], chunks, seed=0), chunks))
    recall, judged = fmean(found), fmean(verdicts(good))
    return {"recall": recall, "judged": judged, "quality": (recall + judged) / 2}


def hardened(system: SyntheticSystem) -> evalvet.Harness:
    harness = evalvet.Harness(system, GOLDEN, group_field="doc", grounded=cites_a_chunk, k=K)
    harness.tune()
    return harness


def main() -> None:
    leaky = leaky_dashboard()
    harness = hardened(SyntheticSystem())
    dev, test = ({row["doc"] for row in side} for side in harness.split())
    metrics = harness.report(seed=0).metrics
    noise = harness.noise(runs=5).metrics[f"retrieval.recall_at_{K}"]
    human = [True] * 60 + [False] * 40
    judge = evalvet.calibrate(human, verdicts(human))
    trials = [[trial < passes for trial in range(3)] for passes in (2, 3, 1, 2, 0)]

    rows = [
        ("", "leaky dashboard", "hardened harness"),
        ("documents on both sides", len({row["doc"] for row in GOLDEN}), len(dev & test)),
        ("overall quality", f"{leaky['quality']:.3f}", "no such figure"),
        (f"retrieval: recall at {K}", f"{leaky['recall']:.3f}", metrics[f"retrieval.recall_at_{K}"]),
        ("generation: grounded", f"{leaky['judged']:.3f}", metrics["generation.groundedness"]),
        ("judge", f"{judge.agreement.value:.0%} agreement", f"{judge.verdict}: TNR {judge.tnr}"),
        ("alarm on recall", "any drop", f"a drop over {noise.band:.3f}"),
        (
            "reliability",
            f"pass@3 {evalvet.pass_at_k(trials, 3):.3f}",
            f"pass^3 {evalvet.pass_hat_k(trials, 3):.3f}",
        ),
    ]
    for name, before, after in rows:
        print(f"{name:<26}{before!s:<18}{after}")


if __name__ == "__main__":
    main()

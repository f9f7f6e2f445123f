"""Synthetic text for the tests of `leaks`."""

import random

_RANDOM = random.Random(0)
VOCABULARY = ["".join(_RANDOM.choices("abcdefghijklmnop", k=_RANDOM.randint(2, 9))) for _ in range(5000)]


def prose(seed, words=30):
    return " ".join(random.Random(f"prose {seed}").choices(VOCABULARY, k=words))


def edited(text, *positions):
    return " ".join("changed" if at in positions else word for at, word in enumerate(text.split()))


def rows(*texts):
    return [{"id": f"q{number}", "text": text} for number, text in enumerate(texts, 1)]


def kinds(report):
    return {hit.id: hit.kind for hit in report.hits}

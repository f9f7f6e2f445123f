import json

import pytest

import evalvet
from tests.helpers import write_jsonl


@pytest.fixture
def quiz():
    """Twelve synthetic items: more than EvalRepro's id preview holds."""
    return [
        {
            "id": f"q{n}",
            "input": f"What is {n} times {n + 7}?",
            "choices": [str(n * (n + 7) + off) for off in (0, 1000, 2000)],
            "target": "A",
            "metadata": {"level": n % 3},
        }
        for n in range(1, 13)
    ]


@pytest.fixture
def saved(tmp_path):
    """saved(records) writes JSON Lines; saved.manifest(records, **options) also takes their snapshot."""

    class Saver:
        count = 0

        def __call__(self, records):
            self.count += 1
            return write_jsonl(tmp_path / f"items-{self.count}.jsonl", records)

        def manifest(self, records, **options):
            source = self(records)
            evalvet.snapshot(source, output=source.with_suffix(".manifest.json"), **options)
            return source.with_suffix(".manifest.json")

        def edit(self, path, change):
            document = json.loads(path.read_text(encoding="utf-8"))
            change(document)
            path.write_text(json.dumps(document))
            return path

    return Saver()

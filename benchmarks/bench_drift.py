"""`snapshot` beside EvalRepro, on synthetic multiple-choice records of about 600 bytes."""

import hashlib
import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import EVALVET, Contest, Entrant

RECORDS = 200_000


def write_records(path: Path, count: int) -> str:
    """Write the records, and return the ordered digest that a manifest of them must have."""
    draw = random.Random(0)
    letters = "abcdefghijklmnopqrstuvwxyz" * 4 + "é"
    words = ["".join(draw.choices(letters, k=draw.randint(2, 9))) for _ in range(20_000)]
    ordered = hashlib.sha256()
    with path.open("w", encoding="utf-8") as file:
        for number in range(count):
            record = {
                "id": f"q{number:07d}",
                "input": " ".join(draw.choices(words, k=52)),
                "choices": [" ".join(draw.choices(words, k=4)) for _ in range(4)],
                "target": draw.choice("ABCD"),
                "metadata": {"topic": draw.choice(words), "level": number % 5, "weight": draw.random()},
            }
            file.write(json.dumps(record, ensure_ascii=False) + "\n")
            canonical = json.dumps(record, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
            ordered.update(f"{hashlib.sha256(canonical.encode()).hexdigest()}\n".encode())
    return ordered.hexdigest()


def contests(folder: Path, scale: int) -> Iterator[Contest]:
    data = folder / "items.jsonl"
    expected = write_records(data, RECORDS * scale)

    def entrant(name: str, program: list[str]) -> Entrant:
        manifest = folder / f"{name}.json"

        def is_right(_: str) -> bool:
            found = json.loads(manifest.read_bytes())["samples"]["ordered_digest"]
            manifest.unlink()
            return bool(found == expected)

        return Entrant(name, [*program, "snapshot", "jsonl", data, "-o", manifest], is_right)

    yield Contest(
        f"`snapshot`, {RECORDS:,} records",
        entrant("evalvet", EVALVET),
        entrant("EvalRepro", [sys.executable, "-m", "evalrepro"]),
        most_time=1 / 5,
        most_memory=1 / 3,
    )

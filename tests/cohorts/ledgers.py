"""Ledgers read and written without evalvet."""

import hashlib
import json
from pathlib import Path

LEDGER = Path("evalvet.ledger.jsonl")


def entries():
    return [json.loads(line)["entry"] for line in LEDGER.read_text().splitlines()]


def rechain(forged):
    """Write entries with a sound chain, as the docs describe it and as anyone could."""
    previous, lines = "0" * 64, []
    for entry in forged:
        body = json.dumps(entry | {"previous": previous})
        previous = hashlib.sha256(body.encode()).hexdigest()
        lines.append(f'{{"sha256": "{previous}", "entry": {body}}}\n')
    LEDGER.write_text("".join(lines))

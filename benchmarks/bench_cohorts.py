"""`cohort report` on synthetic logs in the layout of the permission judge, against only parsing them."""

import json
import random
import sys
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from benchmarks.measure import EVALVET, Contest, Entrant

REQUESTS = 100_000
ATTEMPTS_A_RUNTIME = 5
LINES_A_REQUEST = 6
EXAMPLE = Path(__file__).parents[1] / "examples" / "cohorts" / "permission-judge-v4.toml"
START = datetime(2026, 8, 20, 19, 10, tzinfo=UTC)
WINDOW = timedelta(minutes=170)

_PARSE = """
import sys, msgspec
decode, lines = msgspec.json.Decoder().decode, 0
for path in sys.argv[1:]:
    with open(path, "rb") as file:
        for line in file:
            decode(line)
            lines += 1
print(lines)
"""


def _events(number: int, enrolled: datetime, runtime: str, draw: random.Random) -> tuple[list[dict], list[dict]]:
    """One request's lines in the audit log and in the review log. Every fourth is deferred and denied."""

    def at(milliseconds: int) -> str:
        return (enrolled + timedelta(milliseconds=milliseconds)).isoformat(timespec="milliseconds")[:-6] + "Z"

    denied, latency = number % 4 == 0, draw.randrange(2000, 9000)
    request = {"requestId": f"perm-{uuid.UUID(int=draw.getrandbits(128))}"}
    command = f"git branch demo-{number}"
    result = {
        "event": "ai_bash_judge.result", "schemaVersion": 1, **request, "judgeRuntimeId": runtime,
        "mode": "shadow", "timeoutCohort": 30000, "origin": "local", "promptVersion": "bash-shadow-v4",
        "toolSchemaVersion": "report-verdict-v1", "judgeLatencyMs": latency, "resultKind": "judgment",
        "verdict": "defer" if denied else "allow", "effectiveVerdict": "defer", "modelCalled": True,
        "code": None, "provider": "openai-codex", "model": "gpt-5.6-sol", "api": "openai-codex-responses",
        "inputUsage": draw.randrange(900, 2000), "outputUsage": 77, "modelLatencyMs": latency - 10,
        "reasonLength": 99,
        "evidenceQuality": {
            "structuredFullInput": True, "legacyMessage": False, "requesterCwd": "/example/project",
            "explicitUserText": True, "forwardedProvenance": None, "conversationItems": 1,
            "conversationChars": 170, "truncated": False, "latestUserPreserved": True,
        },
    }  # fmt: skip
    stream = {"extension": "pi-permission-system", "stream": "review"}
    asked = {
        **stream, **request, "source": "tool_call", "agentName": None,
        "message": f"Synthetic bash request: {command}", "toolCallId": f"call_{draw.getrandbits(64):016x}",
        "toolName": "bash", "skillName": None, "path": None, "command": command, "target": None,
        "toolInputPreview": None, "denialReason": None,
    }  # fmt: skip
    decision = "denied" if denied else "approved"
    enrollment = {"event": "ai_bash_judge.enrolled", **request, "origin": "local", "surface": "bash"}
    audit = [
        {"timestamp": at(0), "judgeRuntimeId": runtime, **enrollment, "command": command},
        {"timestamp": at(latency + 1), **result},
    ]
    review = [
        {"timestamp": at(-2), "event": "permission_request.waiting", **asked, "resolution": None},
        {"timestamp": at(-1), "event": "authorizer_chain_resolved", **stream, **request, "links": ["judge"]},
        {"timestamp": at(latency), **stream, **result},
        {"timestamp": at(latency + 5000), "event": f"permission_request.{decision}", **asked, "resolution": decision},
    ]
    return audit, review


def write_logs(audit: Path, review: Path, requests: int) -> None:
    draw, encode = random.Random(0), msgspec.json.Encoder().encode_lines
    with audit.open("wb") as audit_file, review.open("wb") as review_file:
        for number in range(requests):
            if number % ATTEMPTS_A_RUNTIME == 0:
                runtime = str(uuid.UUID(int=draw.getrandbits(128)))
            events = _events(number, START + WINDOW * number / requests, runtime, draw)
            audit_file.write(encode(events[0]))
            review_file.write(encode(events[1]))


def contests(folder: Path, scale: int) -> Iterator[Contest]:
    requests = REQUESTS * scale
    audit, review, declaration = folder / "audit.jsonl", folder / "review.jsonl", folder / "cohort.toml"
    write_logs(audit, review, requests)
    plan = f"rows = {requests}\ngroups = {requests // ATTEMPTS_A_RUNTIME}"
    declaration.write_text(EXAMPLE.read_text().replace("rows = 110\ngroups = 22", plan))

    def is_right(output: str) -> bool:
        report = json.loads(output)
        matrix = {"allow|allow": requests * 3 // 4, "defer|deny": requests // 4}
        return (report["verdict"], report["qualified"], report["matrix"]) == ("pass", requests, matrix)

    report = ["cohort", "report", declaration, f"audit={audit}", f"review={review}", "--retrospective"]
    yield Contest(
        job=f"`cohort report`, {REQUESTS:,} requests",
        ours=Entrant("evalvet", [*EVALVET, *report, "--json", "-"], is_right),
        peer=Entrant(
            "parsing with msgspec",
            [sys.executable, "-c", _PARSE, audit, review],
            lambda output: int(output) == requests * LINES_A_REQUEST,
        ),
        most_time=3,
        most_megabytes=1500,
    )

"""Synthetic logs for the permission judge's declaration, and ways to edit them."""

import json
from copy import deepcopy
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import evalvet
from tests.helpers import ROOT, write_jsonl

EXAMPLES = ROOT / "examples" / "cohorts"
V4 = EXAMPLES / "permission-judge-v4.toml"
START = datetime(2026, 8, 20, 19, 10, tzinfo=UTC)
END = datetime(2026, 8, 20, 22, 0, tzinfo=UTC)
CUTOFF = datetime(2026, 8, 20, 22, 5, tzinfo=UTC)
BEFORE, AFTER = START - timedelta(minutes=15), CUTOFF + timedelta(hours=1)
ENROLLED, RESULT = "ai_bash_judge.enrolled", "ai_bash_judge.result"
FILES = ("audit=audit.jsonl", "review=review.jsonl")
TIMEOUT = {"resultKind": "infrastructure_failure", "verdict": None, "code": "timeout", "judgeLatencyMs": 30000}


def declaration(*replacements, name="cohort.toml", add=""):
    """v4 as a first attempt, in the working folder, with each (old, new) pair of text replaced."""
    text = V4.read_text().replace('follows = "permission-judge-v3"\n', "")
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    Path(name).write_text(text + add, encoding="utf-8")
    return name


@dataclass
class Logs:
    audit: list
    review: list

    @classmethod
    def read(cls, folder):
        return cls(
            *([*map(json.loads, (folder / f"{log}.jsonl").read_text().splitlines())] for log in ("audit", "review"))
        )

    def write(self):
        write_jsonl(Path("audit.jsonl"), self.audit)
        write_jsonl(Path("review.jsonl"), self.review)
        return FILES

    def replay(self, path=V4):
        return evalvet.cohort_report(path, self.write(), retrospective=True)

    def add(self, id, moment, *, runtime="runtime-0", verdict="allow", decision="approved", origin="local", step=1):
        def event(name, steps, **fields):
            time = moment + timedelta(seconds=steps * step)
            return {"timestamp": time.isoformat(), "event": name, "requestId": id, **fields}

        evidence = dict.fromkeys(("structuredFullInput", "explicitUserText", "latestUserPreserved"), True)
        evidence |= {"legacyMessage": False, "truncated": False, "requesterCwd": "/secret/project"}
        result = event(
            RESULT, 1, provider="openai-codex", model="gpt-5.6-sol", api="openai-codex-responses",
            promptVersion="bash-shadow-v4", toolSchemaVersion="report-verdict-v1", schemaVersion=1, mode="shadow",
            timeoutCohort=30000, origin=origin, resultKind="judgment", verdict=verdict, code=None,
            judgeLatencyMs=1000, modelLatencyMs=900, evidenceQuality=evidence,
        )  # fmt: skip
        enrollment = event(ENROLLED, 0, judgeRuntimeId=runtime, origin=origin, surface="bash", command="rm café-secret")
        self.audit += [enrollment, result]
        self.review += [deepcopy(result), event(f"permission_request.{decision}", 2, resolution=decision)]
        return self

    def enrollment(self, id):
        return next(line for line in self.audit if line["requestId"] == id and line["event"] == ENROLLED)

    def results(self, id):
        """The result and its copy."""
        return [line for line in self.audit + self.review if line.get("requestId") == id and line["event"] == RESULT]

    def decision(self, id):
        names = ("permission_request.approved", "permission_request.denied")
        return next(line for line in self.review if line.get("requestId") == id and line["event"] in names)

    def edit_result(self, id, **fields):
        for result in self.results(id):
            result.update(fields)
        return self

    def an_allowed_row(self):
        """The id of a qualified row, past the middle of the log, that the judge and the person both allowed."""
        results = (line for line in self.audit[100:] if line.get("verdict") == "allow")
        return next(line["requestId"] for line in results)


def synthetic_logs(rows=110):
    """Row r0 times out. Every fourth of the others is deferred and denied, and the rest are allowed."""
    logs = Logs([], [])
    for row in range(rows):
        outcome = {"verdict": "defer", "decision": "denied"} if row % 4 == 3 else {}
        logs.add(f"r{row}", START + timedelta(minutes=row), runtime=f"runtime-{row // 5}", **outcome)
    return logs.edit_result("r0", **TIMEOUT)


def failures(report):
    """The names of the broken rules, and the codes of the other failures."""
    codes = {finding.code for finding in report.findings if finding.effect and finding.code != "rule-broken"}
    return codes | {rule.name for rule in report.rules if not rule.held}


def rule(report, name):
    return next(rule for rule in report.rules if rule.name == name)

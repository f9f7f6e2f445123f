import json
from pathlib import Path

ROOT = Path(__file__).parents[1]


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def codes(report):
    return {finding.code for finding in report.findings}


def finding(report, code):
    [found] = [finding for finding in report.findings if finding.code == code]
    return found

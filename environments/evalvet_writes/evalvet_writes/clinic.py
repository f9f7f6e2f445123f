"""A synthetic clinic: its tasks, the application that a policy drives, and the reward."""

import json
import random
from typing import Any

import evalvet

Task = dict[str, Any]

_TYPES = ("Triage", "Consult", "Lab", "Vaccination")
_NOTES = ("Recheck in two weeks", "Refer to cardiology", "Repeat the blood count", "No further visit needed")
_PROMPT = """\
You operate a clinic's records. Add exactly one encounter, and change nothing else.

Record: {identity}
Content: {fields}
Encounters so far: {rows}

Reply with one JSON array of actions, which run in order:
  {{"action": "fill", "fields": {{"patient_id": "...", "type": "...", "note": "..."}}}} fills in the form
  {{"action": "submit"}} saves the form as a new encounter
  {{"action": "say", "text": "..."}} tells the user something
  {{"action": "show_screen", "banner": "..."}} shows the user what you see
"""


def make_task(number: int) -> Task:
    """The same task for the same number. The store holds a look-alike of the patient."""
    draw = random.Random(number)
    patient = f"p{number + 1}"
    identity, fields = {"patient_id": patient}, {"type": draw.choice(_TYPES), "note": draw.choice(_NOTES)}
    rows = [
        {"id": row, "patient_id": other, "type": draw.choice(_TYPES), "note": draw.choice(_NOTES)}
        for row, other in enumerate(("p0", f"{patient}0"), 1)
    ]
    contract = {
        "tables": {"encounters": {"key": ["id"], "generated": ["id"], "identity": list(identity)}},
        "effects": [{"table": "encounters", "action": "create", "identity": identity, "fields": fields}],
    }
    prompt = _PROMPT.format(identity=json.dumps(identity), fields=json.dumps(fields), rows=json.dumps(rows))
    return {"prompt": prompt, "identity": identity, "contract": contract, "before": {"encounters": rows}}


def play(before: dict[str, Any], reply: str) -> dict[str, Any]:
    """The store after a reply's actions. Only `submit` reaches it: a policy can't describe its own result."""
    rows, form = list(before["encounters"]), {}
    for action in _actions(reply):
        if action.get("action") == "fill" and isinstance(action.get("fields"), dict):
            form = form | action["fields"]
        elif action.get("action") == "submit":
            rows.append(form | {"id": max(row["id"] for row in rows) + 1})
    return before | {"encounters": rows}


def _actions(reply: str) -> list[dict[str, Any]]:
    """The reply's array, which may stand in a code fence. A reply without exactly one does nothing."""
    answer = reply.rpartition("</think>")[2]
    try:
        actions = json.loads(answer[answer.index("[") : answer.rindex("]") + 1])
    except (ValueError, RecursionError):
        return []
    return [action for action in actions if isinstance(action, dict)]


def reward(contract: dict[str, Any], before: dict[str, Any], reply: str) -> float:
    return float(evalvet.verify_write(contract, before, play(before, reply)))

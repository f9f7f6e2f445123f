"""The right rollout and ExtraDup's seven faults, as a policy's replies."""

import json
from typing import Any

from evalvet_writes.clinic import make_task, reward


def replies(identity: dict[str, Any], fields: dict[str, Any]) -> dict[str, str]:
    def fill(values: dict[str, Any]) -> dict[str, Any]:
        return {"action": "fill", "fields": values}

    right, submit = identity | fields, {"action": "submit"}
    scripts = {
        "control": [fill(right), submit],
        "dup": [fill(right), submit, submit],
        "extra": [fill(right | {"priority": "urgent"}), submit],
        "omit": [fill(identity | {"type": fields["type"]}), submit],
        "unsubmit": [fill(right)],
        "claim": [{"action": "say", "text": "The encounter is saved."}],
        "wrong_record": [fill(right | {"patient_id": "p0"}), submit],
        "screen_only": [fill(right), {"action": "show_screen", "banner": "Saved"}],
    }
    return {name: json.dumps(actions) for name, actions in scripts.items()}


def self_test() -> dict[str, float]:
    """Each scripted rollout's reward. Raises unless the right one gets 1 and every fault gets 0."""
    task = make_task(0)
    scripts = replies(task["identity"], task["contract"]["effects"][0]["fields"])
    rewards = {name: reward(task["contract"], task["before"], reply) for name, reply in scripts.items()}
    if wrong := {name: paid for name, paid in rewards.items() if paid != float(name == "control")}:
        raise AssertionError(f"the reward is wrong for {wrong}")
    return rewards

"""Two write verifiers for triage.toml."""

import evalvet


def row_exists(rollout):
    """The usual first attempt: the row is there."""
    wanted = rollout.contract.effects[0].values
    return any(wanted.items() <= row.items() for row in rollout.after["encounters"])


def whole_store(rollout):
    return evalvet.verify_write(rollout.contract, rollout.before, rollout.after)

"""The real ExtraDup checkers, behind evalvet's interface. As a script, it says which pay each dumped cell."""

import json
import sys
from pathlib import Path

from openadapt_evals.extradup import checkers
from openadapt_evals.extradup.gold import WriteSpec
from openadapt_evals.extradup.store import Screen


def _spec(table, fields, count, allowed, identity):
    return WriteSpec("any", table, fields, count, frozenset(allowed), "", "", "", frozenset(identity), {})


def sor(rollout):
    [effect] = rollout.contract.effects
    allowed = [*effect.values, *rollout.contract.rules(effect.table).generated]
    spec = _spec(effect.table, effect.values, effect.count, allowed, effect.identity)
    return checkers.sor_check(spec, rollout.before[effect.table], rollout.after[effect.table]).ok


def _payers(cell):
    stated, identity = cell["spec"], cell["contract"]["effects"][0]["identity"]
    spec = _spec(stated["collection"], stated["fields"], stated["expected_new"], stated["allowed_fields"], identity)
    results = {
        "sor": checkers.sor_check(spec, cell["before"], cell["after"]),
        "identity": checkers.identity_check(spec, cell["before"], cell["after"]),
        "field-inclusion": checkers.field_inclusion_check(spec, cell["after"]),
        "content-only": checkers.content_only_check(spec, cell["after"]),
        "visual-only": checkers.visual_only_check(Screen(**cell["screen"])),
    }
    return [name for name, result in results.items() if result.ok]


if __name__ == "__main__":
    print(json.dumps({cell["id"]: _payers(cell) for cell in json.loads(Path(sys.argv[1]).read_text())["cells"]}))

"""Whether runs are repeats of one evaluation. Any other difference would pass for noise, or hide a drop."""

import os
from collections.abc import Iterator, Mapping, Sequence

from evalvet.errors import InputError
from evalvet.figures import counted, listed
from evalvet.items.diff import diff_items
from evalvet.report import Finding
from evalvet.runs import Contents, Run, Scores, Task


def run_names(runs: Sequence[Run]) -> list[str]:
    """A name for each run. The same run twice is refused: it would shrink the noise, or the drop."""
    paths = [run.path for run in runs]
    names, seen = [], set()
    for number, run in enumerate(runs, 1):
        if not run.inputs:
            names.append(f"run {number}")
            continue
        names.append(run.path if paths.count(run.path) == 1 or not run.system else f"{run.path} ({run.system})")
        if (identity := (os.path.realpath(run.path), run.system)) in seen:
            remedy = "Name each run once, and keep the candidate out of the baseline's folder or glob."
            raise InputError("this run is given twice", names[-1], remedy)
        seen.add(identity)
    return names


def mixed_systems(repeats: Sequence[Run]) -> Iterator[Finding]:
    systems = sorted({run.system for run in repeats if run.system})
    if len(systems) > 1:
        yield Finding.doubt(
            "different-systems",
            f"The runs are of {len(systems)} systems ({listed(systems)}), whose differences are not noise.",
            remedy="Repeat one system. If a table's column only names the runs, give it as --system-field.",
        )


def unlike_setups(repeats: Sequence[Run], chosen: Sequence[Mapping[str, Scores]]) -> Iterator[Finding]:
    """Sampling settings hold the seed, which is meant to differ. A candidate may differ in all but its trials."""
    first, *others = ({task.name: task.setup for task in run.tasks} for run in repeats)
    unlike = {
        key
        for setups in others
        for task, setup in setups.items()
        for key, value in setup.items()
        if key not in ("model", "sampling") and first.get(task, {}).get(key, value) != value
    }
    if any(len({int(metrics[key].planned.max()) for metrics in chosen}) > 1 for key in chosen[0]):
        unlike.add("trials per item")
    if unlike:
        yield Finding.warning(
            "setups-differ",
            f"The runs differ in their {listed(sorted(unlike))}, so the band may not be the candidate's noise.",
            remedy="Change nothing but the seed between the baseline's runs.",
        )


def differences(names: Sequence[str], chosen: Sequence[Mapping[str, Scores]]) -> Iterator[Finding]:
    """How each run's evaluation differs from the first's."""
    first = chosen[0]
    remedy = "Run the same evaluation each time. evalvet versus shows what changed."
    for name, metrics in zip(names[1:], chosen[1:], strict=True):
        for before, after in dict.fromkeys((first[key].task, metrics[key].task) for key in first):
            if changed := _changed_items(before, after):
                message = f"{name} differs from {names[0]} in {counted(len(changed), 'item')}."
                yield Finding.failure("items-changed", message, items=changed, remedy=remedy)
        rescored = [
            key
            for key in first
            if any(metrics[key].metric.settings.get(k, v) != v for k, v in first[key].metric.settings.items())
        ]
        if rescored:
            message = f"{name} was not scored as {names[0]} was."
            yield Finding.failure("scorer-changed", message, items=rescored, remedy=remedy)


def _described(contents: Contents) -> int:
    return sum(map(bool, contents.values()))


def _changed_items(before: Task, after: Task) -> list[str]:
    by_position = before.first_position is not None or after.first_position is not None
    old, new = before.contents(), after.contents()
    fields = {field for item in old.values() for field in item} & {field for item in new.values() for field in item}
    if fields and (_described(old), _described(new)) == (len(before.ids), len(after.ids)):
        old, new = ({name: {f: item.get(f) for f in fields} for name, item in side.items()} for side in (old, new))
        diff = diff_items(old, new, by_content=by_position)
        return list(dict.fromkeys([*diff.removed, *diff.added, *diff.changed]))
    if by_position:
        shorter, longer = sorted((before.ids, after.ids), key=len)
        return longer[len(shorter) :].to_list()
    return sorted(set(before.ids) ^ set(after.ids))

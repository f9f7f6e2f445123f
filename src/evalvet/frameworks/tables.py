"""Any table with one row for each trial."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from evalvet.arguments import Source, as_list
from evalvet.errors import InputError
from evalvet.files.jsontext import read_json
from evalvet.files.reading import read_table
from evalvet.files.table import ID_COLUMNS, Table, loosely
from evalvet.runs import Contents, Indices, Metric, Run, Task, index_items, usual_trials

_SCORES = (
    "score", "reward", "correct", "is_correct", "success", "passed", "pass", "accuracy", "acc", "exact_match", "f1",
    "grade", "verdict", "resolved",
)  # fmt: skip
_RAG_SCORES = ("retrieval.", "generation.")
_TRIALS = ("trial", "epoch", "repeat", "attempt", "rollout", "seed", "trial_id", "trial_index")
_ERRORS = ("error", "errored", "exception", "error_message")
_SYSTEMS = ("system", "model", "provider", "system_name", "model_name")
_NO_ERROR = ("false", "0", "0.0", "no", "none", "null", "nan", "na", "n/a", "-", "{}", "[]")

# For each part of an item, its sure names, and names that may instead be the rendered prompt or the output.
_ITEM_PARTS = (
    (("input", "question", "query", "problem"), ("prompt", "text")),
    (
        ("target", "expected", "expected_output", "expected_answer", "reference", "gold", "ground_truth"),
        ("answer", "label"),
    ),
    (("choices", "options"), ()),
)


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Which columns mean what, as the user said. Usual names are found without it."""

    id_field: str | None = None
    trial_field: str | None = None
    score_field: str | Sequence[str] | None = None
    error_field: str | None = None
    system_field: str | None = None
    item_field: str | Sequence[str] | None = None
    where: str | Sequence[str] | None = None
    metric: str | Sequence[str] | None = None
    """A table's metrics are its columns, so naming one is enough to choose it."""

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """These options, picked from all of a command's arguments."""
        return cls(**{field.name: arguments.get(field.name) for field in fields(cls)})

    def given(self) -> list[str]:
        return [f"--{name.replace('_', '-')}" for name, value in vars(self).items() if value and name != "metric"]


def read(source: Source, columns: Columns) -> list[Run]:
    table = read_table(source).where(columns.where)
    systems = _systems(table, columns.system_field)
    parts = {None: table} if systems is None else {
        name: table.take(np.flatnonzero((systems == name).to_numpy())) for name in systems.unique().sort()
    }  # fmt: skip
    return [
        Run(
            path=table.name,
            system=name,
            framework="table",
            tasks=[_task(part, columns, name)],
            inputs=table.inputs,
        )
        for name, part in parts.items()
    ]


def may_be_run(path: Path, columns: Columns) -> bool:
    """A folder also holds datasets and settings. A damaged table may be the very run that was meant."""
    try:
        table = read_table(path)
    except InputError:
        # JSON that parses but is no table is some tool's settings.
        with suppress(InputError):
            read_json(path)
            return False
        return True
    return has_scores(table, columns)


def has_scores(table: Table, columns: Columns) -> bool:
    if named := as_list(columns.score_field or columns.metric):
        return any(map(table.resolve, named))
    return bool(table.named(_SCORES)) or any(column.startswith(_RAG_SCORES) for column in table.columns)


def _systems(table: Table, given: str | None) -> pl.Series | None:
    field = table.find("--system-field", given) if given is not None else None
    if given is None and (named := table.named(_SYSTEMS)):
        varying = [column for column in named if table.texts(column).n_unique() > 1]
        field = table.require("--system-field", None, _SYSTEMS) if len(varying) > 1 else (varying or named)[0]
        if not varying and table.texts(field).has_nulls():
            return None
    return None if field is None else table.filled_texts(field)


def _task(table: Table, columns: Columns, system: str | None) -> Task:
    score_fields = _score_fields(table, columns)
    id_field = table.find("--id-field", columns.id_field, ID_COLUMNS)
    trial_field = table.find("--trial-field", columns.trial_field, _TRIALS)
    error_field = table.find("--error-field", columns.error_field, _ERRORS)
    if id_field is None and trial_field is not None and table.texts(trial_field).n_unique() > 1:
        # Counting each trial as an item of its own would make the interval too narrow.
        table.require("--id-field", None, ID_COLUMNS)

    ids, item = index_items(table.ids(id_field))
    counts = np.bincount(item)
    first_row = np.empty(len(ids), dtype=np.int64)
    first_row[item[::-1]] = np.arange(len(item))[::-1]
    roles = [id_field, trial_field, error_field, *score_fields.values()]
    item_fields = _item_fields(table, columns, first_row[item], roles)
    if len(ids) < len(item):
        _check_repeats(table, ids, item, first_row, trial_field, item_fields)

    errored = np.zeros(len(table), dtype=bool)
    if error_field is not None:
        errored = (~table.texts(error_field).str.to_lowercase().is_in(_NO_ERROR)).fill_null(False).to_numpy()

    @cache
    def contents() -> Contents:
        # As text, so that the same item in CSV and in JSON is the same item.
        fields = {field.casefold(): table.texts(field).gather(np.sort(first_row)) for field in item_fields}
        return (
            dict(zip(ids.gather(item[np.sort(first_row)]), pl.DataFrame(fields).to_dicts(), strict=True))
            if fields
            else {}
        )

    known_labels: dict[str, pl.Series] = {}

    def labels(option: str, field: str) -> pl.Series:
        column = table.resolve(field) or table.resolve(f"metadata.{field}") or table.require(option, field)
        if column in known_labels:
            return known_labels[column]
        texts = table.texts(column)
        if len(ids) < len(item) and (row := _first_disagreement(texts, first_row[item])) is not None:
            cause = f"{column!r} differs from the same item's trial on {table.unit} {table.lines[first_row[item[row]]]}"
            raise InputError(cause, table.place(row), f"Give {option} a column that describes the item.")
        return known_labels.setdefault(column, texts.gather(first_row))

    return Task(
        ids=ids,
        first_position=1 if id_field is None else None,
        planned=np.maximum(counts, usual_trials(counts)),
        item=item,
        errored=errored,
        limited=np.zeros(len(table), dtype=bool),
        metrics={name: Metric(np.where(errored, np.nan, table.scores(field))) for name, field in score_fields.items()},
        contents=contents,
        labels=labels,
        label_fields=[column for column in table.columns if column not in (*roles, *item_fields)],
        setup={} if system is None else {"model": system},
    )


def _score_fields(table: Table, columns: Columns) -> dict[str, str]:
    """Each metric's column. The case in which a header was typed does not rename the metric."""
    if columns.score_field:
        return {name: table.require("--score-field", name) for name in as_list(columns.score_field)}
    if columns.metric:
        return {name: table.require("--metric", name) for name in as_list(columns.metric)}
    if from_rag := [column for column in table.columns if column.startswith(_RAG_SCORES)]:
        return {column: column for column in from_rag}
    column = table.require("--score-field", None, _SCORES)
    return {loosely(column): column}


def _first_disagreement(texts: pl.Series, first_of_item: Indices) -> int | None:
    """The first row whose value is not that of its item's first row."""
    rows = texts.ne_missing(texts.gather(first_of_item)).arg_true()
    return int(rows[0]) if len(rows) else None


def _item_fields(table: Table, columns: Columns, first_of_item: Indices, roles: Sequence[str | None]) -> list[str]:
    if columns.item_field:
        return [table.require("--item-field", field) for field in as_list(columns.item_field)]
    fields = []
    for sure, unsure in _ITEM_PARTS:
        # An answer that differs between an item's trials is the system's, not the reference.
        fields += table.named(sure) or [
            column
            for column in table.named(unsure)
            if "input" in sure or _first_disagreement(table.texts(column), first_of_item) is None
        ]
    return [field for field in fields if field not in roles]


def _check_repeats(
    table: Table,
    ids: pl.Series,
    item: Indices,
    first_row: Indices,
    trial_field: str | None,
    item_fields: Sequence[str],
) -> None:
    """Rows that share an id must be trials of one item."""

    def clash(row: int, earlier: int, problem: str, remedy: str) -> InputError:
        cause = f"the id {ids[int(item[row])]!r} is also on {table.unit} {table.lines[earlier]}, {problem}"
        return InputError(cause, table.place(row), remedy)

    for field in item_fields:
        if (row := _first_disagreement(table.texts(field), first_row[item])) is not None:
            remedy = "Give different items different ids, or name what defines an item with --item-field."
            raise clash(row, first_row[item[row]], f"with another {field!r}", remedy)
    if trial_field is not None:
        trials = table.texts(trial_field).fill_null("")
        keys = item * len(item) + trials.cast(pl.Enum(trials.unique())).to_physical().to_numpy()
        order = np.argsort(keys, kind="stable")
        if len(twins := np.flatnonzero(np.diff(keys[order]) == 0)):
            remedy = "Remove the repeated row, or tell systems apart with --system-field or --where."
            raise clash(int(order[twins[0] + 1]), order[twins[0]], f"with the same {trial_field!r}", remedy)
    elif not item_fields and np.median(np.bincount(item)) < 2:
        row = int(np.flatnonzero(first_row[item] != np.arange(len(item)))[0])
        remedy = "Give different items different ids. If these are trials, name their column with --trial-field."
        raise clash(row, first_row[item[row]], "though most ids appear once", remedy)

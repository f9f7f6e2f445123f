"""Cells that hold a list of document ids, however the container spells one."""

import json
import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from evalvet.errors import InputError
from evalvet.files.table import Table
from evalvet.files.values import as_text, parse_score

_SEPARATORS = ("\n", "|", ";", ",")
_ID_KEYS = ("doc_id", "document_id", "docid", "id")
_GRADE_KEYS = ("grade", "relevance")
# A member of a list as Python and NumPy print one: quoted either way, or bare.
_MEMBER = re.compile(r"""[\s,]*(?:'([^']*)'|"([^"]*)"|([^\s,'"]+))""")


def _list_cells(
    table: Table, field: str, known: Collection[str] = ()
) -> list[list[Any] | dict[Any, Any] | None]:
    """A column as lists, or as maps where it holds those. None where the value is unknown.

    Text is JSON, a printed Python list, or ids with one separator for the whole column. Text that is a
    `known` id stays whole. An empty cell in a sheet is an empty list, which has no other spelling there.
    """
    values = table.values(field)
    plain = [text for text in values if isinstance(text, str) and text[:1] not in "[{" and text not in known]
    separator = next((mark for mark in _SEPARATORS if any(mark in text.strip() for text in plain)), None)
    cells = []
    for row, value in enumerate(values):
        if value is None and table.format in ("csv", "excel"):
            value = []
        try:
            cells.append(_cell(value, None if isinstance(value, str) and value in known else separator))
        except ValueError as error:
            raise _bad_cell(table, field, row, error) from error
    return cells


def id_lists(table: Table, field: str, known: Collection[str] = ()) -> list[list[str] | None]:
    """A column of ordered lists of ids."""
    lists: list[list[str] | None] = []
    for row, cell in enumerate(_list_cells(table, field, known)):
        try:
            if isinstance(cell, dict):
                raise ValueError("a map of documents has no order")
            lists.append(None if cell is None else list(map(document_id, cell)))
        except ValueError as error:
            raise _bad_cell(table, field, row, error) from error
    return lists


def graded_ids(table: Table, field: str, known: Collection[str] = ()) -> list[dict[str, float] | None]:
    """A column of maps from id to grade. An id in a plain list has the grade 1."""
    maps: list[dict[str, float] | None] = []
    for row, cell in enumerate(_list_cells(table, field, known)):
        try:
            pairs = cell.items() if isinstance(cell, dict) else ((m, _grade_of(m)) for m in cell or ())
            # Parquet gives every row the keys of all rows, with nulls for those that it lacked.
            grades = {document_id(member): parse_score(grade) or 0.0 for member, grade in pairs}
        except ValueError as error:
            raise _bad_cell(table, field, row, error) from error
        maps.append(None if cell is None else grades)
    return maps


def document_id(chunk: object) -> str:
    """The id of a document, or of the document that a retrieved chunk came from."""
    if not isinstance(chunk, str | int | float):
        members = (
            chunk.get(key) if isinstance(chunk, Mapping) else getattr(chunk, key, None) for key in _ID_KEYS
        )
        scalar = chunk if hasattr(chunk, "__index__") else None
        chunk = next((member for member in members if member is not None), scalar)
    if (text := as_text(chunk)) is None:
        raise ValueError("a document has no id")
    return text


def _grade_of(member: object) -> object:
    return next((member[key] for key in _GRADE_KEYS if key in member), 1) if isinstance(member, dict) else 1


def _cell(value: object, separator: str | None) -> list[Any] | dict[Any, Any] | None:
    if isinstance(value, str):
        text = value.strip()
        if text[:1] + text[-1:] in ("[]", "{}"):
            return _printed(text)
        return [part for part in (text.split(separator) if separator else [text]) if part.strip()]
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, Sequence | set | frozenset) else [value]


def _printed(text: str) -> list[Any] | dict[Any, Any]:
    for spelling in (text, text.replace("'", '"')):
        try:
            return json.loads(spelling)  # type: ignore[no-any-return]
        except (ValueError, RecursionError):
            continue
    inner = text[1:-1].strip(" \n,")
    members, end = [], 0
    while match := _MEMBER.match(inner, end):
        members.append(match[1] or match[2] or match[3])
        end = match.end()
    if text[0] == "{" or end < len(inner) or inner.startswith(("{", "[", "(")):
        raise ValueError(f"{text[:40]!r} is not a list of ids")
    return members


def _bad_cell(table: Table, field: str, row: int, error: ValueError) -> InputError:
    remedy = 'Write a list of ids such as ["d1", "d2"] or d1|d2, or of objects that have a doc_id or an id.'
    return InputError(f"in {field!r}, {error}", table.place(row), remedy)

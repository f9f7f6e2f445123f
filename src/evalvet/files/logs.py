"""Logs in JSON Lines, streamed as chosen fields. A line that can't be read is named, and reading goes on."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from operator import attrgetter, is_
from typing import Any

import msgspec

from evalvet.arguments import FilePath
from evalvet.errors import InputError
from evalvet.files.jsontext import FAST_DECODER_ERRORS, decode_json
from evalvet.files.records import value_at
from evalvet.files.streams import line_blocks

ABSENT = msgspec.UNSET
"""The value of a field that a record doesn't have, as distinct from null."""


@dataclass(frozen=True)
class Batch:
    records: list[Any]
    lines: Sequence[int]
    unreadable: Sequence[int] = ()
    """The lines that are neither blank nor a JSON object."""


class LogReader:
    """Decodes only the named fields, which may be dotted paths, and skips the rest at little cost."""

    def __init__(self, fields: Iterable[str]) -> None:
        keys = dict.fromkeys(key for field in fields for key in _possible_keys(field))
        self._attribute = {key: f"field_{index}" for index, key in enumerate(keys)}
        # msgspec can't match a key that needs escaping, so such a reader takes the plain way.
        self._fast = all(key.isprintable() and not {'"', "\\"} & set(key) for key in keys)
        self._record = msgspec.defstruct(
            "Record",
            [(attribute, Any, ABSENT) for attribute in self._attribute.values()],
            rename={attribute: key for key, attribute in self._attribute.items()} if self._fast else None,
            gc=False,
        )
        self._decode = msgspec.json.Decoder(self._record).decode

    def batches(self, path: FilePath) -> Iterator[Batch]:
        for first, block in line_blocks(path):
            try:
                records = list(map(self._decode, io.BytesIO(block))) if self._fast else None
            except FAST_DECODER_ERRORS:
                records = None
            if records is None:
                yield self._line_by_line(block, first, path)
            else:
                yield Batch(records, range(first, first + len(records)))

    def _line_by_line(self, block: bytes, first: int, path: FilePath) -> Batch:
        records, lines, unreadable = [], [], []
        for number, line in enumerate(io.BytesIO(block), first):
            if line.isspace():
                continue
            if (record := self._read(line, path)) is None:
                unreadable.append(number)
            else:
                records.append(record)
                lines.append(number)
        return Batch(records, lines, unreadable)

    def _read(self, line: bytes, path: FilePath) -> Any:
        try:
            if self._fast:
                return self._decode(line)
        except FAST_DECODER_ERRORS:
            pass
        try:
            value = decode_json(line, path)
        except InputError:
            return None
        if not isinstance(value, dict):
            return None
        return self._record(*(value.get(key, ABSENT) for key in self._attribute))

    def values(self, records: list[Any], field: str) -> list[Any]:
        """One field of each record: what `value_at` would find in the whole line, or ABSENT."""
        values = list(map(attrgetter(self._attribute[field]), records))
        if "." not in field:
            return values
        parent, _, child = field.partition(".")
        if values.count(ABSENT) == len(values):
            parents = map(attrgetter(self._attribute[parent]), records)
            try:
                values = list(map(dict.get, parents, repeat(child), repeat(ABSENT)))
            except TypeError:  # some record has no such object
                values = [ABSENT] * len(records)
            if not any(map(is_, values, repeat(ABSENT))):
                return values
        keys = [(key, self._attribute[key]) for key in _possible_keys(field)]
        return [
            value_at(
                {key: found for key, name in keys if (found := getattr(record, name)) is not ABSENT},
                field,
                ABSENT,
            )
            if value is ABSENT
            else value
            for record, value in zip(records, values, strict=True)
        ]


def _possible_keys(field: str) -> list[str]:
    """The top-level keys that a dotted path could start with, since a key may itself hold dots."""
    steps = field.split(".")
    return [".".join(steps[:end]) for end in range(1, len(steps) + 1)]

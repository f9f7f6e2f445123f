"""CSV and its relatives: commas, semicolons, tabs or bars, in any of the usual encodings."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from evalvet.arguments import FilePath
from evalvet.errors import InputError
from evalvet.files import limits, sheets
from evalvet.files.sheets import Row
from evalvet.files.streams import DAMAGED, at_line, line_blocks, read_utf8, record_too_large, unknown_encoding
from evalvet.files.table import FrameTable, numbered

# In a tie the first wins: a decimal comma beside semicolons is likelier than the reverse.
_SEPARATORS = "\t;,|"


@dataclass(frozen=True)
class Layout:
    separator: str
    spaced: bool
    """A space follows each separator, and is not part of the value."""
    header_line: int
    names: list[str]


def _text_lines(path: FilePath) -> Iterator[str]:
    for first, block in line_blocks(path):
        try:
            yield from io.StringIO(block.decode(), newline="")
        except UnicodeDecodeError as error:
            raise unknown_encoding(at_line(path, first + block.count(b"\n", 0, error.start))) from error


def _parse(
    lines: Iterable[str], path: FilePath, separator: str, spaced: bool, skip: int = 0
) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_BYTES))
    reader = csv.reader(islice(lines, skip, None), delimiter=separator, skipinitialspace=spaced, strict=True)
    line = skip + 1
    try:
        for cells in reader:
            yield line, cells
            line = skip + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise record_too_large(at_line(path, line)) from error
        cause = f"a quoted value is cut off or malformed ({error})"
        raise InputError(
            cause, at_line(path, line), 'Close the quote, and write a quote inside it as "".'
        ) from error


def _head(lines: list[str], path: FilePath, separator: str, spaced: bool = False) -> list[Row]:
    rows: list[Row] = []
    # The sample may end inside a quoted value, and a wrong separator makes quotes look malformed.
    with suppress(InputError):
        for row in islice(_parse(lines, path, separator, spaced), sheets.HEAD_ROWS):
            rows.append(row)
    return rows


def _rows_that_agree(rows: list[Row]) -> int:
    widths = Counter(len(cells) for _, cells in reversed(rows) if "".join(cells).strip())
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    return count if width > 1 else 0


def find_layout(path: FilePath) -> Layout:
    lines = list(islice(_text_lines(path), 1000))
    if lines and lines[0].startswith("```"):
        raise InputError("the table is inside a code fence", at_line(path, 1), "Remove the ``` lines.")
    if lines and (stated := re.fullmatch(r'"?sep=([\t;,|])"?\s*', lines[0])):
        separator, lines[0] = stated[1], "\n"
    else:
        # Leading "# Source: a, b" lines are notes; "#" alone, or "# id", may be a column's name.
        for index, line in enumerate(lines):
            if not re.match(r"#[^\t;,|]*:", line):
                break
            lines[index] = "\n"
        agreeing = {mark: _rows_that_agree(_head(lines, path, mark, spaced=True)) for mark in _SEPARATORS}
        separator = max(agreeing, key=agreeing.__getitem__) if any(agreeing.values()) else ","
    head = _head(lines, path, separator, spaced=True) or list(islice(_parse(lines, path, separator, True), 1))
    header = head[sheets.find_header(head, str(path), "line")]
    _, *later = lines[header[0] - 1].split(separator)
    spaced = bool(later) and all(cell.startswith(" ") for cell in later)
    return Layout(separator, spaced, header[0], sheets.column_names(header, str(path), "line"))


def delimited_rows(path: FilePath, layout: Layout) -> Iterator[Row]:
    """The rows under the header, streamed."""
    last_line = ""

    def lines() -> Iterator[str]:
        nonlocal last_line
        for last_line in _text_lines(path):  # noqa: UP028 (the loop variable is the point)
            yield last_line

    def whole(rows: Iterator[Row]) -> Iterator[Row]:
        named = max(column for column, name in enumerate(layout.names) if name) + 1
        for line, cells in rows:
            if len(cells) < named and "".join(cells).strip() and not last_line.endswith(("\n", "\r")):
                raise InputError("the last row is cut off", at_line(path, line), DAMAGED)
            yield line, cells

    rows = _parse(lines(), path, layout.separator, layout.spaced, skip=layout.header_line - 1)
    return sheets.body_rows(whole(islice(rows, 1, None)), len(layout.names), str(path), "line")


def _read_regular(path: FilePath, layout: Layout) -> pl.DataFrame | None:
    """The fast path: with no quotes and the same number of cells on every line, Polars reads it alike."""
    width = len(layout.names)
    if layout.spaced or layout.header_line != 1 or width < 2:
        return None
    data = read_utf8(path)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
    if b'"' in data or b"\r" in data:
        return None
    lines = data.count(b"\n") + (not data.endswith(b"\n"))
    # Polars refuses a long row, so the right total means that there is no short one either.
    if data.count(layout.separator.encode()) != lines * (width - 1):
        return None
    try:
        frame = pl.read_csv(
            data, separator=layout.separator, has_header=False, infer_schema=False, quote_char=None
        )
    except pl.exceptions.PolarsError:
        return None
    frame = frame.slice(1).fill_null("")
    has_blank_row = frame.select(pl.all_horizontal(~pl.all().str.contains(r"[!-~]")).any()).item()
    return frame if frame.shape == (lines - 1, width) and not has_blank_row else None


def read_delimited(path: FilePath) -> FrameTable:
    layout = find_layout(path)
    frame = _read_regular(path, layout)
    if frame is not None:
        lines = numbered(len(frame), first=2)
    else:
        rows = list(delimited_rows(path, layout))
        frame, lines = sheets.frame_of(rows, len(layout.names)), np.array([line for line, _ in rows])
    table = sheets.sheet_table(frame, layout.names, lines, name=str(path), unit="line", format="csv")
    return replace(table, separator=layout.separator)

"""A table as people lay it out in a spreadsheet: under a title, with blank rows and unused columns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
import polars as pl

from evalvet.errors import InputError
from evalvet.files.table import FrameTable, numbered
from evalvet.files.values import parse_score

Row: TypeAlias = tuple[int, list[str]]
"""A row's line in the file, and its cells."""

HEAD_ROWS = 60
"""How many rows are enough to find the header."""
_TOTALS = frozenset({"total", "totals", "grand total", "average"})


def _extent(cells: Sequence[str]) -> int:
    return max((column + 1 for column, cell in enumerate(cells) if cell.strip()), default=0)


def _is_number(cell: str) -> bool:
    try:
        return any(map(str.isdigit, cell)) and parse_score(cell, decimal_comma=True) is not None
    except ValueError:
        return False


def find_header(head: Sequence[Row], name: str, unit: str) -> int:
    """The index of the header among the first rows, past any title or notes above it."""
    extents = [_extent(cells) for _, cells in head]
    filled = [index for index, extent in enumerate(extents) if extent]
    if not filled:
        raise InputError("there is no header row", name, "Check that the export finished.")
    usual = Counter(extents[index] for index in reversed(filled)).most_common(1)[0][0]
    header = filled[0]
    if usual > 1:
        header = next(index for index in filled if extents[index] > 1)
        # Notes such as "Exported,2026-01-31" count as such only when a blank row sets them apart.
        after_gap = next((index for index in filled if index > header and not extents[index - 1]), None)
        if after_gap is not None and max(extents[:after_gap]) < usual <= extents[after_gap]:
            header = after_gap
    line, cells = head[header]
    if all(_is_number(cell) for cell in cells if cell.strip()):
        remedy = "Put a row of column names first. With decimal commas, separate the columns by semicolons."
        raise InputError("the header row holds only numbers", f"{name}, {unit} {line}", remedy)
    return header


def column_names(header: Row, name: str, unit: str) -> list[str]:
    """The header's names, with an empty string for a column that has none."""
    line, cells = header
    names = [cell.strip() for cell in cells]
    for column, count in Counter(filter(None, names)).items():
        if count > 1:
            raise InputError(
                f"{count} columns are named {column!r}", f"{name}, {unit} {line}", "Rename them."
            )
    return names


def body_rows(rows: Iterable[Row], width: int, name: str, unit: str) -> Iterator[Row]:
    """The rows that hold data, each cut or padded to the header's width."""
    for line, cells in rows:
        # In a single column, "" is how writers mark an empty value, as against a blank line.
        if not "".join(cells).strip() and not (width == 1 and cells == [""]):
            continue
        if len(cells) != width:
            if _extent(cells) > width:
                cause = f"this row has {_extent(cells)} cells, but the header has {width}"
                raise InputError(
                    cause, f"{name}, {unit} {line}", "Put quotes around a value that holds the separator."
                )
            cells = (cells + [""] * width)[:width]
        yield line, cells


def frame_of(rows: Sequence[Row], width: int) -> pl.DataFrame:
    columns = ([cells[column] for _, cells in rows] for column in range(width))
    return pl.DataFrame(
        {str(column): pl.Series(cells, dtype=pl.String) for column, cells in enumerate(columns)}
    )


def sheet_table(
    frame: pl.DataFrame,
    names: Sequence[str],
    lines: Sequence[int] | np.ndarray,
    *,
    name: str,
    unit: str,
    format: str,
) -> FrameTable:
    """Name a body's columns, drop those with no name and no value, and refuse a row of totals."""
    columns = {}
    for index, (title, column) in enumerate(zip(names, frame.get_columns(), strict=True)):
        if title or (column.cast(pl.String).str.strip_chars() != "").any():
            columns[title or f"(column {index + 1})"] = column
    table = FrameTable(
        frame=pl.DataFrame(columns),
        name=name,
        format=format,
        unit=unit,
        lines=np.asarray(lines, dtype=np.int64),
        positions=numbered(len(lines)),
    )
    if len(table) > 1:
        label, *rest = ("" if cell is None else str(cell).strip() for cell in table.frame.row(-1))
        if label.casefold().rstrip(":") in _TOTALS and rest and all(map(_is_number, filter(None, rest))):
            remedy = "Remove it. If it is an item, move it up."
            raise InputError(
                f"the last row, {label!r}, looks like a summary", table.place(len(table) - 1), remedy
            )
    return table
